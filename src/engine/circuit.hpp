#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "weir/detail/kernel.hpp"
#include "weir/protection.hpp"
#include "weir/request.hpp"

namespace weir::detail {

/// A breaker's state. It has no clock or lock. Its window moves in hundredths, so a call leaves it up to 1% early.
class Circuit {
 public:
  struct Entry {
    Micros wait = 0;          ///< zero if the call may go, and otherwise until a probe may
    std::uint64_t probe = 0;  ///< names the probe that the call is, or zero
  };

  explicit Circuit(const Breaker& settings);
  /// Keeps its state, and what it has seen if the window is as long.
  void reconfigure(const Breaker& settings);

  /// What enter() would say, with no probe taken.
  [[nodiscard]] Entry look(Micros now) const;
  Entry enter(Micros now);
  /// The probe did not go after all, because a limit refused it.
  void withdraw(std::uint64_t probe);
  /// A call that was granted at `began` has ended. One that began before the state last changed is not counted.
  /// While half open, any later one is a probe, and `ignored` frees its place. One that was replaced
  /// still counts, or calls that take longer than `open_for` could never close the breaker.
  void report(Micros began, Micros now, Outcome outcome, Micros latency);

  [[nodiscard]] BreakerState state(Micros now) const;
  [[nodiscard]] std::uint64_t openings() const { return openings_; }

 private:
  static constexpr std::int64_t slices_a_window = 100;

  struct Calls {
    std::int64_t all = 0;
    std::int64_t failed = 0;
    std::int64_t slow = 0;

    void add(const Calls& more, std::int64_t sign);
  };

  struct Probe {
    std::uint64_t name;
    Micros entered;
  };

  [[nodiscard]] bool has_free_place() const;
  void count(Micros now, const Calls& call);
  void judge_probe(Micros began, Micros now, Outcome outcome, bool slow);
  void become(BreakerState state, Micros now);
  void clear_window();

  Breaker settings_;
  BreakerState state_ = BreakerState::closed;  ///< stays `open` until the first probe enters
  Micros changed_ = -never;
  std::uint64_t openings_ = 0;

  std::array<Calls, slices_a_window> slices_{};
  std::int64_t newest_slice_ = -never;
  Calls window_;

  std::vector<Probe> probes_;  ///< on their way, oldest first
  std::int64_t passed_ = 0;
  std::uint64_t last_probe_ = 0;
};

}  // namespace weir::detail
