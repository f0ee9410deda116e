#pragma once

#include <string>

#include "engine/rule.hpp"

namespace weir::redis {

/// The times on Redis's clock at which a call may run, both included.
struct TimeRange {
  detail::Micros earliest = 0;
  detail::Micros latest = detail::never;
};

/// Nothing unless the rule has windows on the clock.
const detail::Grid* grid_of(const detail::Rule& rule);

/// Where a rule's windows end, as grid.lua reads it. If they follow a calendar, this covers the times from a little
/// before `estimate` to `reach` after it, and narrows `valid` to match.
std::string boundaries_of(const detail::Rule& rule, detail::Moment estimate, detail::Micros reach,
                          TimeRange& valid);

}  // namespace weir::redis
