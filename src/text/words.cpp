#include "text/words.hpp"

#include <algorithm>
#include <cctype>
#include <cstddef>
#include <numeric>
#include <utility>
#include <vector>

namespace weir::detail {
namespace {

constexpr std::size_t longest_quoted = 80;

bool same_letter(char left, char right) {
  return std::tolower(static_cast<unsigned char>(left)) == std::tolower(static_cast<unsigned char>(right));
}

std::size_t edit_distance(std::string_view from, std::string_view to) {
  std::vector<std::size_t> row(to.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char letter : from) {
    std::size_t diagonal = row[0]++;
    for (std::size_t i = 1; i < row.size(); ++i) {
      const std::size_t replaced = diagonal + (same_letter(letter, to[i - 1]) ? 0 : 1);
      diagonal = std::exchange(row[i], std::min({replaced, row[i] + 1, row[i - 1] + 1}));
    }
  }
  return row.back();
}

}  // namespace

std::string quote(std::string_view text) {
  std::size_t kept = std::min(text.size(), longest_quoted);
  while (kept > 0 && kept < text.size() && continues_character(text[kept])) --kept;
  std::string quoted = "\"";
  for (const char letter : text.substr(0, kept)) {
    const auto byte = static_cast<unsigned char>(letter);
    if (byte < 0x20 || byte == 0x7F) {
      constexpr std::string_view digits = "0123456789abcdef";
      quoted += {'\\', 'x', digits[byte >> 4U], digits[byte & 15U]};
    } else {
      quoted += letter;
    }
  }
  return quoted + (kept < text.size() ? "...\"" : "\"");
}

std::string did_you_mean(std::string_view word, std::span<const std::string_view> valid) {
  word = word.substr(0, longest_quoted);
  std::string_view nearest;
  std::size_t least = SIZE_MAX;
  for (const std::string_view candidate : valid) {
    if (const std::size_t distance = edit_distance(word, candidate); distance < least) {
      least = distance;
      nearest = candidate;
    }
  }
  return valid.empty() ? "" : "; did you mean " + quote(nearest) + "?";
}

}  // namespace weir::detail
