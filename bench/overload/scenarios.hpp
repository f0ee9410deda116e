#pragma once

#include <cstdint>

#include "overload/simulation.hpp"

namespace weir::overload {

inline constexpr double least_goodput = 0.9;
inline constexpr double most_p99 = 3;

/// Half load, five times the capacity, the same with half the workers, and then with all of them again.
Scenario headline();
inline constexpr std::int64_t headline_slots = 100;

/// Gives `back_end` every change that an adaptive limit must follow, each lasting at least `calls` calls and 300
/// service times. The first phase is overloaded too if `from_cold`.
Scenario with_every_change(Scenario back_end, double calls, bool from_cold);
/// The part of each such phase that is allowed for following the change.
inline constexpr double settling = 0.25;

Limit fixed_limit(std::int64_t slots);
Limit adaptive_limit(std::int64_t start, std::int64_t ceiling);

}  // namespace weir::overload
