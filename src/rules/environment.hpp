#pragma once

#include <string>
#include <string_view>

namespace weir::rules {

/// Replaces ${NAME} and ${NAME:-default}; $${ is a literal ${. Throws a Fault at `line` that quotes no value.
std::string expand_environment(std::string_view text, int line);

}  // namespace weir::rules
