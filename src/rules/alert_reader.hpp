#pragma once

#include <string_view>

#include "rules/field.hpp"
#include "weir/rules.hpp"

namespace weir::rules {

/// Reads `alerts` from the top of the file.
void read_alerts(const Field& file, std::string_view origin, Rules& rules);

}  // namespace weir::rules
