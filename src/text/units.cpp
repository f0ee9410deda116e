#include "text/units.hpp"

#include <algorithm>
#include <array>
#include <chrono>
#include <numeric>
#include <span>
#include <string>
#include <vector>

#include "text/words.hpp"
#include "weir/bounds.hpp"
#include "weir/error.hpp"

namespace weir::detail {
namespace {

__extension__ using Exact = __int128;

constexpr std::int64_t largest = 1'000'000'000'000'000'000;

struct Unit {
  std::int64_t size;
  std::array<std::string_view, 6> names;
};

constexpr std::int64_t micros(Duration length) { return length.count(); }
constexpr std::int64_t week = micros(std::chrono::weeks{1});
constexpr std::int64_t month = micros(std::chrono::months{1});

constexpr std::array time_units{
    Unit{micros(std::chrono::seconds{1}), {"s", "sec", "secs", "second", "seconds"}},
    Unit{micros(std::chrono::minutes{1}), {"min", "m", "mins", "minute", "minutes"}},
    Unit{micros(std::chrono::hours{1}), {"h", "hr", "hrs", "hour", "hours"}},
    Unit{micros(std::chrono::days{1}), {"d", "day", "days"}},
    Unit{week, {"week", "w", "wk", "wks", "weeks"}},
    Unit{month, {"month", "mo", "months"}},
    Unit{micros(std::chrono::milliseconds{1}), {"ms", "msec", "msecs", "millis", "millisecond", "milliseconds"}},
    Unit{1, {"us", "usec", "microsecond", "microseconds"}},
};

constexpr std::array byte_units{
    Unit{1LL << 20, {"MiB", "Mi"}},
    Unit{1LL << 30, {"GiB", "Gi"}},
    Unit{1LL << 10, {"KiB", "Ki"}},
    Unit{1LL << 40, {"TiB", "Ti"}},
    Unit{1'000'000, {"MB"}},
    Unit{1'000'000'000, {"GB"}},
    Unit{1'000, {"kB"}},
    Unit{1'000'000'000'000, {"TB"}},
    Unit{1, {"B", "byte", "bytes"}},
};

bool is_digit(char letter) { return letter >= '0' && letter <= '9'; }
char lower(char letter) { return letter >= 'A' && letter <= 'Z' ? static_cast<char>(letter - 'A' + 'a') : letter; }
bool is_letter(char letter) { return lower(letter) >= 'a' && lower(letter) <= 'z'; }

/// In lowest terms.
struct Fraction {
  std::int64_t top = 0;
  std::int64_t bottom = 1;
};

class Scanner {
 public:
  /// `kind` and `example` complete the sentences "... is not a KIND" and "write it like EXAMPLE".
  Scanner(std::string_view text, std::string_view kind, std::string_view example)
      : text_(text), rest_(text), kind_(kind), example_(example) {
    skip_spaces();
  }

  [[noreturn]] void fail(const std::string& cause) const {
    throw BadRequest(quote(text_) + " is not a " + std::string(kind_) + ": " + cause);
  }
  [[noreturn]] void fail_form() const { fail("write it like " + std::string(example_)); }

  [[nodiscard]] bool done() const { return rest_.empty(); }
  [[nodiscard]] bool at_word() const { return !done() && is_letter(rest_.front()); }

  void expect_end() const {
    if (!done()) fail_form();
  }

  void expect(char mark) {
    if (!rest_.starts_with(mark)) fail_form();
    rest_.remove_prefix(1);
    skip_spaces();
  }

  Fraction number() {
    if (rest_.starts_with('-')) fail("it cannot be negative");
    const std::string_view whole = take_while(is_digit);
    std::string_view decimals;
    if (rest_.starts_with('.')) {
      rest_.remove_prefix(1);
      decimals = take_while(is_digit);
      if (decimals.empty()) fail_form();
    } else if (whole.empty()) {
      fail_form();
    }
    skip_spaces();
    while (decimals.ends_with('0')) decimals.remove_suffix(1);

    Fraction value;
    for (const char digit : whole) value.top = checked((Exact{value.top} * 10) + (digit - '0'));
    for (const char digit : decimals) {
      if (std::max(value.top, value.bottom) >= largest / 10) fail("it has too many digits");
      value = {.top = (value.top * 10) + (digit - '0'), .bottom = value.bottom * 10};
    }
    const std::int64_t common = std::gcd(value.top, value.bottom);
    return {.top = value.top / common, .bottom = value.bottom / common};
  }

  std::int64_t unit(std::span<const Unit> units) {
    const std::string_view word = take_while(is_letter);
    if (word.empty()) fail_form();
    skip_spaces();
    const auto is_word = [word](std::string_view name) { return same_word(word, name); };
    for (const Unit& unit : units) {
      if (std::ranges::any_of(unit.names, is_word)) return unit.size;
    }
    std::vector<std::string_view> names;
    for (const Unit& unit : units) names.insert(names.end(), unit.names.begin(), std::ranges::find(unit.names, ""));
    fail("unknown unit " + quote(word) + did_you_mean(word, names));
  }

  [[nodiscard]] std::int64_t checked(Exact value) const {
    if (value > largest) fail("it is too large");
    return static_cast<std::int64_t>(value);
  }

 private:
  std::string_view take_while(bool (*fits)(char)) {
    const std::string_view taken(rest_.begin(), std::ranges::find_if_not(rest_, fits));
    rest_.remove_prefix(taken.size());
    return taken;
  }

  void skip_spaces() {
    take_while([](char letter) { return letter == ' ' || letter == '\t'; });
  }

  std::string_view text_;
  std::string_view rest_;
  std::string_view kind_;
  std::string_view example_;
};

/// Reads "1h30m" to its end, given its first number, and makes it `stretch` times as long.
Period scan_period(Scanner& scanner, Fraction amount, std::int64_t stretch) {
  Exact total = 0;
  for (bool first = true;; first = false) {
    if (scanner.done()) scanner.fail("it needs a unit, such as ms, s, min, h or d");
    const std::int64_t unit = scanner.unit(time_units);
    const Exact scaled = Exact{scanner.checked(Exact{amount.top} * stretch)} * unit;
    if (scaled % amount.bottom != 0) scanner.fail("it is finer than a microsecond");
    total = scanner.checked(total + (scaled / amount.bottom));

    const bool calendar = first && scanner.done() && total % unit == 0;
    if (calendar && unit == week) return std::chrono::weeks{static_cast<std::int64_t>(total / unit)};
    if (calendar && unit == month) return std::chrono::months{static_cast<std::int64_t>(total / unit)};
    if (unit == month) scanner.fail("months differ in length, so they come only whole and alone");
    if (scanner.done()) return Duration{static_cast<std::int64_t>(total)};
    amount = scanner.number();
  }
}

std::int64_t within_max_count(const Scanner& scanner, std::int64_t count) {
  if (count > bounds::max_count) scanner.fail("the largest count is 10^12");
  return count;
}

}  // namespace

bool same_word(std::string_view left, std::string_view right) {
  return std::ranges::equal(left, right, {}, lower, lower);
}

Duration parse_duration(std::string_view text) {
  Scanner scanner(text, "duration", "500ms, 5s, 1.5min or 1h30m");
  const Fraction amount = scanner.number();
  if (amount.top == 0 && scanner.done()) return Duration::zero();
  const Period period = scan_period(scanner, amount, 1);
  if (period.unit() == Period::Unit::month) scanner.fail("months differ in length, so give days");
  return period.length();
}

std::int64_t parse_count(std::string_view text) {
  Scanner scanner(text, "whole number", "20, in digits alone");
  // Programs that count in floats print "5.0", but "1.000" is a thousand to some.
  if (text.find('.') != std::string_view::npos && !text.ends_with(".0")) scanner.fail_form();
  const std::int64_t count = scanner.number().top;
  scanner.expect_end();
  return within_max_count(scanner, count);
}

Rate parse_rate(std::string_view text) {
  Scanner scanner(text, "rate", "10/s, 600/min or 10/5s");
  const std::string_view typed = text.substr(0, text.find_first_of("/ ", text.find('.')));
  const Fraction count = scanner.number();
  if (count.top >= count.bottom && text.find('.') < text.find('/') && typed.size() == text.find('.') + 4) {
    scanner.fail("three decimals may mean thousands; write a whole count, with a longer period if need be");
  }
  scanner.expect('/');
  const Fraction amount = scanner.at_word() ? Fraction{.top = 1} : scanner.number();
  return {.count = within_max_count(scanner, count.top),
          .period = scan_period(scanner, amount, count.bottom),
          .stretch = count.bottom};
}

Portion parse_percent(std::string_view text) {
  Scanner scanner(text, "percentage", "20% or 0.5%");
  const Fraction amount = scanner.number();
  scanner.expect('%');
  scanner.expect_end();
  const Exact scaled = Exact{amount.top} * percent(1).millionths;
  if (scaled % amount.bottom != 0) scanner.fail("it is finer than 0.0001%");
  if (scaled / amount.bottom > percent(1000).millionths) scanner.fail("it is too large");
  return {static_cast<std::int64_t>(scaled / amount.bottom)};
}

std::size_t parse_bytes(std::string_view text) {
  Scanner scanner(text, "size", "512MiB or 1GB");
  const Fraction amount = scanner.number();
  const std::int64_t unit = scanner.done() && amount.bottom == 1 ? 1 : scanner.unit(byte_units);
  scanner.expect_end();
  return static_cast<std::size_t>(scanner.checked(Exact{amount.top} * unit / amount.bottom));
}

std::size_t parse_memory_cap(std::string_view text) {
  const std::size_t bytes = parse_bytes(text);
  if (bytes < std::size_t{1} << 20U) throw BadRequest("max_bytes must be 1MiB or more");
  return bytes;
}

}  // namespace weir::detail
