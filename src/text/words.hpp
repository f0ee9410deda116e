#pragma once

#include <span>
#include <string>
#include <string_view>

namespace weir::detail {

/// Whether `byte` is not the first of a UTF-8 character.
inline bool continues_character(char byte) { return (static_cast<unsigned char>(byte) & 0xC0U) == 0x80U; }

/// A user's text for a message: in quotes, cut short, with control characters escaped.
std::string quote(std::string_view text);

/// `; did you mean "burst"?` with the valid word nearest to `word`, or nothing if there are no valid words.
std::string did_you_mean(std::string_view word, std::span<const std::string_view> valid);

}  // namespace weir::detail
