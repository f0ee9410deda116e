#include "envoy/scalars.hpp"

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdlib>
#include <string>

#include "text/units.hpp"

namespace weir::envoy {
namespace {

template <class Number, class Convert>
std::optional<Number> convert_all(std::string_view text, std::string_view letters, Convert convert) {
  if (text.starts_with('_') || text.find_first_not_of(letters) != std::string_view::npos) return std::nullopt;
  std::string digits(text);
  std::erase(digits, '_');
  char* end = nullptr;
  errno = 0;
  const Number number = convert(digits.c_str(), &end);
  return !digits.empty() && *end == '\0' && errno == 0 ? std::optional(number) : std::nullopt;
}

}  // namespace

std::optional<bool> yaml_truth(std::string_view text) {
  constexpr auto words = std::to_array<std::string_view>({"false", "true", "no", "yes", "off", "on", "n", "y"});
  const auto* word = std::ranges::find_if(words, [&](auto known) { return detail::same_word(text, known); });
  return word == words.end() ? std::nullopt : std::optional((word - words.begin()) % 2 == 1);
}

std::optional<std::int64_t> yaml_integer(std::string_view text) {
  return convert_all<std::int64_t>(text, "0123456789abcdefABCDEFxX_+-",
                                   [](const char* digits, char** end) { return std::strtoll(digits, end, 0); });
}

std::optional<double> yaml_fraction(std::string_view text) {
  if (text.find_first_of(".eE") == std::string_view::npos) return std::nullopt;
  return convert_all<double>(text, "0123456789.eE_+-",
                             [](const char* digits, char** end) { return std::strtod(digits, end); });
}

}  // namespace weir::envoy
