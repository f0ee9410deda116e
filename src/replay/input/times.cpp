#include "replay/input/times.hpp"

#include <algorithm>
#include <array>
#include <optional>

#include "engine/request_checks.hpp"
#include "replay/input/epoch.hpp"
#include "text/units.hpp"
#include "text/words.hpp"
#include "weir/bounds.hpp"
#include "weir/error.hpp"

namespace weir::replay {
namespace {

namespace chrono = std::chrono;
using DateOrder = TimeOptions::DateOrder;

constexpr auto month_names =
    std::to_array<std::string_view>({"january", "february", "march", "april", "may", "june", "july", "august",
                                     "september", "october", "november", "december"});
constexpr auto day_names =
    std::to_array<std::string_view>({"monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"});

[[noreturn]] void fail_time(std::string_view text, std::string_view cause) {
  throw BadRequest("the time " + detail::quote(text) + " " + std::string(cause));
}

/// Reads a time from left to right.
class TimeScanner {
 public:
  TimeScanner(std::string_view text, std::size_t from) : text_(text), next_(text.begin() + from) {}

  [[nodiscard]] bool at_end() const { return next_ == text_.end(); }
  [[nodiscard]] bool at_digit() const { return !at_end() && *next_ >= '0' && *next_ <= '9'; }
  [[nodiscard]] std::string_view done() const { return {text_.begin(), next_}; }

  bool take(char letter) {
    const bool there = !at_end() && *next_ == letter;
    if (there) ++next_;
    return there;
  }
  void skip(std::string_view letters) {
    while (!at_end() && letters.find(*next_) != std::string_view::npos) ++next_;
  }
  int digit() {
    if (!at_digit()) fail();
    return *next_++ - '0';
  }
  int two_digits(int most) {
    const int tens = digit();
    const int value = at_digit() ? (tens * 10) + digit() : tens;
    if (value > most) fail();
    return value;
  }
  std::string_view word() {
    const auto* first = next_;
    while (!at_end() && (*next_ | 0x20) >= 'a' && (*next_ | 0x20) <= 'z') ++next_;
    return {first, next_};
  }

  [[noreturn]] void fail(std::string_view cause =
                             "cannot be read; write it as 2027-01-31T09:30:00Z, or in seconds "
                             "since the epoch") const {
    fail_time(text_, cause);
  }

 private:
  std::string_view text_;
  std::string_view::iterator next_;
};

/// From 1 for the first name that begins with `word`, or 0.
int place_among(std::span<const std::string_view> names, std::string_view word) {
  const auto fits = [&](std::string_view name) { return detail::same_word(name.substr(0, word.size()), word); };
  const auto found = std::ranges::find_if(names, fits);
  return word.size() < 3 || found == names.end() ? 0 : static_cast<int>(found - names.begin()) + 1;
}

struct DatePart {
  int value = 0;
  int digits = 0;  ///< none for a month's name
};

DatePart scan_date_part(TimeScanner& scanner) {
  DatePart part;
  for (; scanner.at_digit() && part.digits < 4; ++part.digits) part.value = (part.value * 10) + scanner.digit();
  if (part.digits == 0) part.value = place_among(month_names, scanner.word());
  if (part.value == 0 || scanner.at_digit()) scanner.fail();
  return part;
}

chrono::year_month_day scan_date(TimeScanner& scanner, DateOrder order) {
  if (TimeScanner ahead = scanner; place_among(day_names, ahead.word()) > 0) scanner = ahead;
  std::array<DatePart, 3> parts;
  for (DatePart& part : parts) {
    scanner.skip(" ,-/.");
    part = scan_date_part(scanner);
  }
  const auto date = [](DatePart year, DatePart month, DatePart day) {
    return chrono::year{year.value} / std::min(month.value, 99) /
           std::min(day.value, 99);  // each is kept in a byte
  };
  const auto [first, second, third] = parts;
  if (first.digits == 4) return date(first, second, third);
  if (third.digits != 4) scanner.fail("is ambiguous; write its year in four digits");
  if (first.digits == 0) return date(third, first, second);
  const bool dotted = scanner.done().find('.') != std::string_view::npos;
  if (second.digits == 0 || (dotted && order == DateOrder::unknown)) return date(third, second, first);
  // Even 13/01 is refused: to take it would be to replay the end of each month and skip its start.
  if (order == DateOrder::unknown) {
    scanner.fail("is ambiguous, as day and month could be in either order; give --date-order dmy or mdy");
  }
  return order == DateOrder::day_first ? date(third, second, first) : date(third, first, second);
}

Duration scan_fraction(TimeScanner& scanner) {
  std::int64_t worth = 1'000'000;
  std::int64_t tenths_of_micros = scanner.digit() * worth;
  while (scanner.at_digit()) {
    worth /= 10;
    tenths_of_micros += scanner.digit() * worth;
  }
  return Duration{(tenths_of_micros + 5) / 10};
}

Duration scan_clock(TimeScanner& scanner) {
  const chrono::hours hour{scanner.two_digits(23)};
  if (!scanner.take(':')) scanner.fail();
  const Duration to_the_minute = hour + chrono::minutes{scanner.two_digits(59)};
  if (!scanner.take(':')) return to_the_minute;
  const Duration to_the_second = to_the_minute + chrono::seconds{scanner.two_digits(60)};
  return scanner.take('.') || scanner.take(',') ? to_the_second + scan_fraction(scanner) : to_the_second;
}

std::optional<chrono::minutes> scan_offset(TimeScanner& scanner) {
  const bool west = scanner.take('-');
  if (!west && !scanner.take('+')) return std::nullopt;
  chrono::minutes offset = chrono::hours{scanner.two_digits(23)};
  if (scanner.take(':') || scanner.at_digit()) offset += chrono::minutes{scanner.two_digits(59)};
  if (scanner.take(' ')) scanner.word();  // the zone's name, which says no more
  return west ? -offset : offset;
}

/// What follows the time of day: AM or PM, which it applies to `clock`, and the zone.
std::optional<chrono::minutes> scan_suffix(TimeScanner& scanner, Duration& clock) {
  scanner.take(' ');
  std::string_view word = scanner.word();
  if (word.size() == 2 && (detail::same_word(word, "am") || detail::same_word(word, "pm"))) {
    if (clock >= chrono::hours{13}) scanner.fail();
    clock = clock % chrono::hours{12} + chrono::hours{detail::same_word(word, "pm") ? 12 : 0};
    scanner.take(' ');
    word = scanner.word();
  }
  if (word.empty()) return scan_offset(scanner);
  if (word != "Z" && word != "z" && !detail::same_word(word, "utc") && !detail::same_word(word, "gmt")) {
    scanner.fail("is ambiguous, as zones share their short names; write an offset such as +01:00");
  }
  return scan_offset(scanner).value_or(chrono::minutes{});
}

constexpr std::size_t plain_clock_size = 8;

/// HH:MM:SS and nothing else.
[[gnu::always_inline]] inline std::optional<Duration> plain_clock(std::string_view text) {
  if (text.size() != plain_clock_size || text[2] != ':' || text[5] != ':') return std::nullopt;
  const auto pair_at = [&](std::size_t place) {
    const unsigned tens = static_cast<unsigned char>(text[place] - '0');
    const unsigned ones = static_cast<unsigned char>(text[place + 1] - '0');
    return ones > 9 ? 100 : (tens * 10) + ones;
  };
  const unsigned hour = pair_at(0);
  const unsigned minute = pair_at(3);
  const unsigned second = pair_at(6);
  if (hour > 23 || minute > 59 || second > 59) return std::nullopt;
  return chrono::seconds{(hour * 3600) + (minute * 60) + second};
}

}  // namespace

void TimeReader::read_date(std::string_view text) {
  TimeScanner scanner(text, 0);
  const chrono::year_month_day date = scan_date(scanner, options_.date_order);
  if (!date.ok()) scanner.fail("is on a day that does not exist");
  if (scanner.at_end()) scanner.fail("has no time of day");
  scanner.skip("Tt:_ ,@");
  if (!scanner.at_digit()) scanner.fail();
  date_ = date;
  date_text_ = scanner.done();
}

Time TimeReader::read_epoch(std::string_view text) {
  const Time time = parse_epoch(text);
  // As days, these are the years 2000 to 2090. A clock that started at 0 and has come this far is no mistake.
  const bool like_days = time >= Time{chrono::seconds{36'526}} && time < Time{chrono::seconds{69'400}};
  counts_seconds_ = counts_seconds_ || !like_days;
  if (!counts_seconds_ && time != chrono::floor<chrono::seconds>(time)) {
    fail_time(text, "is ambiguous, as it may be a spreadsheet's day number; format the column as a date and time");
  }
  return time;
}

[[gnu::flatten]] Time TimeReader::read(std::string_view text) {
  // Nearly always, only the time of day is new.
  if (around_clock_ && text.size() == last_.size()) {
    const std::size_t start = date_text_.size();
    const std::string_view last = last_;
    const std::optional<Duration> clock = plain_clock(text.substr(start, plain_clock_size));
    if (clock && detail::same_name(text.substr(0, start), last.substr(0, start)) &&
        detail::same_name(text.substr(start + plain_clock_size), last.substr(start + plain_clock_size))) {
      return midnight_ + *clock;
    }
  }
  return read_anew(text);
}

[[gnu::noinline]] Time TimeReader::read_anew(std::string_view text) {
  around_clock_ = false;
  if (date_text_.empty() || !text.starts_with(date_text_)) {
    if (is_epoch(text)) return read_epoch(text);
    if (text.empty()) throw BadRequest("it has no time");
    read_date(text);
  }
  TimeScanner scanner(text, date_text_.size());
  Duration clock = scan_clock(scanner);
  const std::optional<chrono::minutes> offset = scan_suffix(scanner, clock);
  if (!scanner.at_end()) scanner.fail();

  Time time = date_ + clock;
  if (offset) {
    time -= *offset;
  } else if (options_.zone) {
    const auto local = chrono::floor<chrono::seconds>(time);
    time -= options_.zone->offset_at(local - options_.zone->offset_at(local));
  }
  if (time < Time{} || time > Time{bounds::max_time}) scanner.fail("is not from 1970 to 2090");

  // A fraction, AM or PM, and a zone's rules all make the time more than the date plus the clock.
  const bool plain = plain_clock(text.substr(date_text_.size(), plain_clock_size)) == clock &&
                     text.find_first_of("Mm", date_text_.size()) == std::string_view::npos &&
                     (offset || !options_.zone);
  midnight_ = time - clock;
  around_clock_ = plain && midnight_ >= Time{} && midnight_ + chrono::days{1} <= Time{bounds::max_time};
  if (around_clock_) last_ = text;
  return time;
}

}  // namespace weir::replay
