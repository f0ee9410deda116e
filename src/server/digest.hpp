#pragma once

#include <string>
#include <string_view>

namespace weir::server {

/// Twelve hexadecimal digits of its SHA-256.
std::string short_digest(std::string_view text);

}  // namespace weir::server
