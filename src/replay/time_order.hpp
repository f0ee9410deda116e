#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <string_view>
#include <utility>
#include <vector>

#include "replay/event.hpp"

namespace weir::replay {

inline constexpr std::chrono::minutes max_disorder{5};
/// In a row, as when files are joined in the wrong order. They move no clock, so nothing else would release them.
inline constexpr std::int64_t max_held_unrunnable = 100'000;
inline constexpr std::size_t max_held_bytes = std::size_t{1} << 30U;

/// Passes events on in time order, ties in the file's. One that comes too late is passed on as broken.
/// A broken event follows all that were read before it, so the answers to a sorted file match its lines.
///
/// Events wait in a bin for each second, so a log that is stamped in whole seconds is never sorted at all.
class TimeOrder {
 public:
  using Sink = std::function<void(const Event&)>;

  /// Past `max_bytes`, events leave sooner and so less disorder is put right.
  explicit TimeOrder(Sink sink, std::size_t max_bytes = max_held_bytes)
      : sink_(std::move(sink)), max_bytes_(max_bytes) {}

  void add(const Event& event);
  /// Passes on all that is still held.
  void finish();
  [[nodiscard]] std::int64_t late() const { return late_; }

 private:
  struct Bin {
    PackedEvents events;
    Time latest{};
    bool sorted = true;
  };

  static constexpr std::size_t bin_count = 512;
  static_assert(std::chrono::seconds{max_disorder}.count() + 2 < bin_count);

  Bin& bin_of(std::int64_t second) { return bins_[static_cast<std::size_t>(second) % bin_count]; }
  void add_unrunnable(const Event& event);
  void hold(const Event& event);
  void pass_on_earliest();
  void empty(Bin& bin);

  Sink sink_;
  std::size_t max_bytes_;

  std::vector<Bin> bins_{bin_count};  ///< a ring
  std::int64_t earliest_ = 0;         ///< the first second whose bin is in use, if any is
  std::vector<PackedEvents> spares_;
  std::size_t bytes_ = 0;  ///< of the events in the bins
  std::vector<std::pair<Time, std::size_t>> places_;
  std::vector<std::string_view> parts_;

  Time newest_{};
  std::int64_t newest_line_ = 0;
  Time passed_on_{};
  std::int64_t late_ = 0;
  std::int64_t unrunnable_in_a_row_ = 0;
};

}  // namespace weir::replay
