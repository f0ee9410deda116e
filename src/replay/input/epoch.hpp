#pragma once

#include <string>
#include <string_view>

#include "weir/clock.hpp"

namespace weir::replay {

/// Whether it is written as a number rather than as a date.
bool is_epoch(std::string_view text);

/// The plain digits of a whole number that has an exponent, such as 1.5E+03. Other text stays as it is.
std::string without_exponent(std::string_view text);

// Both round to the nearest microsecond, and throw BadRequest.

/// Seconds since the epoch, such as 1.5 or 1e-05.
Time parse_seconds(std::string_view text);
/// Seconds, milliseconds, microseconds or nanoseconds, as its size shows. It may have a decimal comma.
Time parse_epoch(std::string_view text);

}  // namespace weir::replay
