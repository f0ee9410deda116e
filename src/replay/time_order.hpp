#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <optional>
#include <utility>
#include <vector>

#include "replay/event.hpp"

namespace weir::replay {

inline constexpr std::chrono::minutes max_disorder{5};
inline constexpr std::size_t max_held_bytes = std::size_t{1} << 30U;

/// Another reader's events in time order, ties in the file's. One that comes too late is passed on as broken.
/// A broken event follows all that were read before it, so the answers to a sorted file match its lines.
class TimeOrder final : public Reader {
 public:
  /// Past `max_bytes`, events leave sooner and so less disorder is put right.
  explicit TimeOrder(Reader& source, std::size_t max_bytes = max_held_bytes)
      : source_(source), max_bytes_(max_bytes) {}

  std::optional<Event> next() override;
  [[nodiscard]] std::int64_t late() const { return late_; }

 private:
  struct Held {
    Time at;
    Event event;

    bool operator>(const Held& other) const {
      return std::pair(at, event.line()) > std::pair(other.at, other.event.line());
    }
    [[nodiscard]] std::size_t bytes() const { return sizeof(Held) + event.heap_bytes(); }
  };

  Event unless_late(Event event);
  void hold(Event event);
  [[nodiscard]] const Held* earliest() const;
  Event take_earliest();

  Reader& source_;
  std::size_t max_bytes_;
  bool drained_ = false;

  std::deque<Held> in_order_;     ///< most events, which then cost no sorting
  std::vector<Held> stragglers_;  ///< a heap
  std::size_t bytes_ = 0;

  Time newest_{};
  std::int64_t newest_line_ = 0;
  Time passed_on_{};
  std::int64_t late_ = 0;
};

}  // namespace weir::replay
