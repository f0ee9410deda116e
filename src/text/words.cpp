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

/// Swapping two neighbours counts as one edit.
std::size_t edit_distance(std::string_view from, std::string_view to) {
  std::vector<std::size_t> row(to.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  std::vector<std::size_t> above = row;
  std::vector<std::size_t> two_above = row;
  for (std::size_t i = 1; i <= from.size(); ++i) {
    std::swap(two_above, above);
    std::swap(above, row);
    row[0] = i;
    for (std::size_t j = 1; j <= to.size(); ++j) {
      row[j] =
          std::min({above[j - 1] + (same_letter(from[i - 1], to[j - 1]) ? 0 : 1), above[j] + 1, row[j - 1] + 1});
      if (i > 1 && j > 1 && same_letter(from[i - 1], to[j - 2]) && same_letter(from[i - 2], to[j - 1])) {
        row[j] = std::min(row[j], two_above[j - 2] + 1);
      }
    }
  }
  return row.back();
}

/// A password comes before an @ or in a query, and may itself hold any character.
std::size_t safe_length(std::string_view text) {
  constexpr std::string_view mark = "://";
  const std::size_t url = text.find(mark);
  return text.find_first_of("@?", url) == std::string_view::npos ? text.size() : url + mark.size();
}

}  // namespace

std::string without_secrets(std::string_view text) {
  const std::size_t kept = safe_length(text);
  return std::string(text.substr(0, kept)) + (kept < text.size() ? "..." : "");
}

std::string quote(std::string_view text) {
  std::size_t kept = std::min(safe_length(text), longest_quoted);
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

std::string did_you_mean(std::string_view word, std::span<const std::string_view> valid, std::size_t effort) {
  word = word.substr(0, longest_quoted);
  std::size_t letters = 0;
  for (const std::string_view candidate : valid) letters += candidate.size();
  if (letters * word.size() > effort) return "";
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
