#pragma once

#include <cstdint>
#include <optional>

#include "rules/field.hpp"
#include "weir/policy.hpp"

namespace weir::rules {

// Each takes a map of settings, `true` for the defaults, or `false` for none.

std::optional<Breaker> read_breaker(const Field& field);
/// `stretch` is that of the limit's rate, as parse_rate() gives it.
std::optional<Adaptive> read_adaptive(const Field& field, const Algorithm& algorithm, std::int64_t stretch);

/// A percentage alone is for `high`.
Reserve read_reserve(const Field& field);

}  // namespace weir::rules
