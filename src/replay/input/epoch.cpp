#include "replay/input/epoch.hpp"

#include <algorithm>
#include <charconv>
#include <cstdint>
#include <optional>
#include <string>

#include "text/words.hpp"
#include "weir/bounds.hpp"
#include "weir/error.hpp"

namespace weir::replay {
namespace {

struct Decimal {
  /// With its point moved `shift` places to the right, rounded; or anything above bounds::max_time.
  [[nodiscard]] std::int64_t shifted(std::int64_t shift) const {
    const std::int64_t places = magnitude() + shift;
    std::int64_t value = 0;
    for (std::int64_t place = 0; place < places && value <= bounds::max_time.count(); ++place) {
      value = (value * 10) + digit(place);
    }
    return digit(places) >= 5 ? value + 1 : value;  // a float that meant 0.8 may be printed as 0.7999999999999999
  }

  [[nodiscard]] int digit(std::int64_t place) const {
    if (place < 0 || place >= std::ssize(whole) + std::ssize(decimals)) return 0;
    return (place < std::ssize(whole) ? whole[place] : decimals[place - whole.size()]) - '0';
  }
  /// How many digits it has before the point.
  [[nodiscard]] std::int64_t magnitude() const { return std::ssize(whole) + exponent; }

  std::string_view whole;
  std::string_view decimals;
  std::int16_t exponent = 0;
};

std::string_view take_digits(std::string_view& text) {
  const auto* end = std::ranges::find_if(text, [](char letter) { return letter < '0' || letter > '9'; });
  const std::string_view digits(text.begin(), end);
  text.remove_prefix(digits.size());
  return digits;
}

std::optional<Decimal> read_decimal(std::string_view text) {
  Decimal number;
  number.whole = take_digits(text);
  if (number.whole.empty()) return std::nullopt;
  while (number.whole.starts_with('0')) number.whole.remove_prefix(1);
  if (text.starts_with('.') || text.starts_with(',')) {
    text.remove_prefix(1);
    number.decimals = take_digits(text);
  }
  if (text.empty()) return number;
  if (text.front() != 'e' && text.front() != 'E') return std::nullopt;
  text.remove_prefix(text.substr(1).starts_with('+') ? 2 : 1);
  const auto [end, error] = std::from_chars(text.begin(), text.end(), number.exponent);
  return error == std::errc{} && end == text.end() ? std::optional(number) : std::nullopt;
}

}  // namespace

bool is_epoch(std::string_view text) { return read_decimal(text).has_value(); }

std::string without_exponent(std::string_view text) {
  const auto number = text.find_first_of("eE") == std::string_view::npos ? std::nullopt : read_decimal(text);
  if (!number) return std::string(text);
  const std::int64_t whole = number->shifted(0);
  return whole <= bounds::max_count && number->shifted(3) == 1000 * whole ? std::to_string(whole)
                                                                          : std::string(text);
}

Time parse_seconds(std::string_view text) {
  const auto fail = [&](const char* cause) { return BadRequest("at: " + detail::quote(text) + cause); };
  const std::optional<Decimal> number = read_decimal(text);
  if (!number) throw fail(" is not a number of seconds from 0 up, such as 1.5 or 1798900000");
  const Duration since_epoch{number->shifted(6)};
  if (since_epoch > bounds::max_time) throw fail(" is past the year 2090; it must be in seconds, not milliseconds");
  return Time{since_epoch};
}

Time parse_epoch(std::string_view text) {
  const std::optional<Decimal> number = read_decimal(text);
  if (!number) throw BadRequest(detail::quote(text) + " is not a time");
  // From 1973 on, each finer unit has more digits than the one before it ever reaches.
  const std::int64_t finer = std::clamp<std::int64_t>((number->magnitude() - 9) / 3, 0, 3);
  const Duration since_epoch{number->shifted(6 - (3 * finer))};
  if (since_epoch > bounds::max_time) {
    throw BadRequest(detail::quote(text) + " is not a time from 1970 to 2090 in s, ms, µs or ns since the epoch");
  }
  return Time{since_epoch};
}

}  // namespace weir::replay
