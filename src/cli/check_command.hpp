#pragma once

#include <string>

namespace weir::cli {

/// `weir check`. Throws InvalidRule.
void check(const std::string& rules_file);

}  // namespace weir::cli
