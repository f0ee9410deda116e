#pragma once

// What a plain YAML value means to envoyproxy/ratelimit, whose reader follows YAML 1.1.

#include <cstdint>
#include <optional>
#include <string_view>

namespace weir::envoy {

/// true, yes, on and their opposites.
std::optional<bool> yaml_truth(std::string_view text);
/// 1000, 1_000, 0x3E8, or 01750 in octal.
std::optional<std::int64_t> yaml_integer(std::string_view text);
/// A finite number with a point or an exponent.
std::optional<double> yaml_fraction(std::string_view text);

}  // namespace weir::envoy
