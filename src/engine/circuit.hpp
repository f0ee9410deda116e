#pragma once

#include <cstdint>

#include "weir/detail/kernel.hpp"
#include "weir/protection.hpp"
#include "weir/request.hpp"

namespace weir::detail {

/// A breaker's state. It has no clock or lock.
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
  /// While half open, any later one is a probe, and `ignored` frees its place.
  void report(Micros began, Micros now, Outcome outcome, Micros latency);

  [[nodiscard]] BreakerState state(Micros now) const;
  [[nodiscard]] std::uint64_t openings() const;
};

}  // namespace weir::detail
