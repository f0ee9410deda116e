#pragma once

#include <algorithm>
#include <cstddef>
#include <deque>
#include <optional>
#include <string_view>
#include <vector>

#include "replay/event.hpp"
#include "replay/time_order.hpp"

namespace weir::replay {

/// Passes events on in the file's order, but as broken if the time is far ahead of the lines that follow. One wrong
/// date would otherwise make all the rest late. Only those lines tell it from a gap in the traffic, so it waits.
class StrayFilter {
 public:
  explicit StrayFilter(TimeOrder& order) : order_(&order) {}

  void add(const Event& event) {
    if (!held_.empty() || leaps(event.at)) [[unlikely]] {
      hold(event);
    } else {
      pass_on(event);
    }
  }
  /// Passes on all that is still held.
  void finish();

 private:
  struct Held {
    std::optional<Time> at;  ///< unless it is broken
    PackedEvents event;
  };

  [[nodiscard]] bool leaps(Time at) const { return at - max_disorder > newest_; }
  void pass_on(const Event& event) {
    newest_ = std::max(newest_, event.at);
    order_->add(event);
  }
  void hold(const Event& event);
  void pass_on_first();
  [[nodiscard]] bool is_stray(Time at) const;

  TimeOrder* order_;
  Time newest_{};
  std::deque<Held> held_;  ///< the first of them leaps
  std::vector<std::string_view> parts_;
};

}  // namespace weir::replay
