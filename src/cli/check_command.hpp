#pragma once

#include <string>

namespace weir::cli {

/// `weir check`. Either path may be empty. Throws InvalidRule.
void check(const std::string& rules_file, const std::string& envoy_config);

}  // namespace weir::cli
