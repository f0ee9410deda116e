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
  /// The first boundary after `at`.
  [[nodiscard]] Micros end_of_window(Moment at) const;

 private:
  [[nodiscard]] Time next_boundary(Time local) const;
  [[nodiscard]] Time next_zoned_boundary(Time wall) const;

  Period period_;
  std::shared_ptr<const TimeZone> zone_;
};

}  // namespace weir::detail
