#pragma once

#include <string_view>

#include "rules/field.hpp"
#include "weir/rules.hpp"

namespace weir::rules {

/// Reads `store`, `memory` and `redis` from the top of the file. Call it before any message could quote a key
/// there.
void read_store(const Field& file, std::string_view origin, Rules& rules);

}  // namespace weir::rules
