#pragma once

#include <string_view>

#include "rules/field.hpp"
#include "weir/rules.hpp"

namespace weir::rules {

/// Reads `routes` and `trusted_proxies` into rules that have their policies.
void read_routes(const Field& file, std::string_view origin, Rules& rules);

}  // namespace weir::rules
