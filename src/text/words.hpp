#pragma once

#include <span>
#include <string>
#include <string_view>

namespace weir::detail {

/// A user's text for a message: in quotes, cut short, with control characters escaped.
std::string quote(std::string_view text);

/// `; did you mean "burst"?` with the valid word nearest to `word`, or nothing if there are no valid words.
std::string did_you_mean(std::string_view word, std::span<const std::string_view> valid);

}  // namespace weir::detail
