#pragma once

#include <memory>

#include "weir/algorithm.hpp"
#include "weir/detail/kernel.hpp"

namespace weir::detail {

/// Where windows on the clock end.
class Grid {
 public:
  Grid(Period period, std::shared_ptr<const TimeZone> zone) : period_(period), zone_(std::move(zone)) {}

  [[nodiscard]] Micros period() const { return period_.length().count(); }
  /// The end of the window that follows one which ended at `last_end`. If the wall clock was stepped back during
  /// that one, its boundary comes round again, and the sliver before it is no window of its own.
  [[nodiscard]] Micros end_of_window(Moment at, Micros last_end) const {
    const Micros end = first_boundary_after(at);
    return last_end > 0 && end - last_end < period() / 2 ? first_boundary_after({end, at.skew}) : end;
  }

 private:
  [[nodiscard]] Micros first_boundary_after(Moment at) const;
  [[nodiscard]] Time next_boundary(Time local) const;
  [[nodiscard]] Time next_zoned_boundary(Time wall) const;

  Period period_;
  std::shared_ptr<const TimeZone> zone_;
};

}  // namespace weir::detail
