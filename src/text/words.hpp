#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>

namespace weir::detail {

inline constexpr std::string_view byte_order_mark = "\xEF\xBB\xBF";

/// Whether `byte` is not the first of a UTF-8 character.
inline bool continues_character(char byte) { return (static_cast<unsigned char>(byte) & 0xC0U) == 0x80U; }

/// Takes from `text` what comes before the first `separator`, and the separator.
inline std::string_view take_until(std::string_view& text, char separator) {
  const std::string_view taken = text.substr(0, text.find(separator));
  text.remove_prefix(taken.size() == text.size() ? taken.size() : taken.size() + 1);
  return taken;
}

/// `text`, cut off at the first URL in it if that could hold a password.
std::string without_secrets(std::string_view text);

/// A user's text for a message: in quotes, cut short, without secrets, with control characters escaped.
std::string quote(std::string_view text);

/// For a hint in the answer to a request, which must stay about as cheap as the request: some 10 µs.
inline constexpr std::size_t request_effort = 3000;

/// `; did you mean "burst"?` with the valid word nearest to `word`. Nothing if there are no valid words, or if it
/// would have to compare more than `effort` pairs of letters.
std::string did_you_mean(std::string_view word, std::span<const std::string_view> valid,
                         std::size_t effort = SIZE_MAX);

}  // namespace weir::detail
