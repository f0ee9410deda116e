#pragma once

#include "replay/summary.hpp"

namespace weir::replay {

/// Counts requests over time. Its steps lengthen as it goes, so there are never many.
class TrafficCounter {
 public:
  /// Times must not go back.
  Traffic::Step& step_at(Time time) {
    if (time >= step_end_) move_to(time);
    traffic_.last = time;
    return traffic_.steps.back();
  }
  [[nodiscard]] const Traffic& traffic() const { return traffic_; }

 private:
  void move_to(Time time);
  void lengthen_steps();

  Traffic traffic_;
  Time step_end_{};
};

}  // namespace weir::replay
