#include "weir/schedule.hpp"

#include <algorithm>
#include <array>
#include <cctype>
#include <utility>
#include <vector>

#include "text/units.hpp"
#include "text/words.hpp"
#include "weir/error.hpp"

namespace weir {
namespace {

using namespace std::string_view_literals;

constexpr int minutes_a_day = 24 * 60;
constexpr std::size_t longest_schedule = 1000;

using Days = std::bitset<7>;
using Week = std::bitset<std::size_t{7} * minutes_a_day>;

constexpr std::array day_names{"Monday"sv, "Tuesday"sv,  "Wednesday"sv, "Thursday"sv,
                               "Friday"sv, "Saturday"sv, "Sunday"sv};

constexpr std::array<std::pair<std::string_view, Days>, 5> day_sets{
    {{"weekdays", 0x1F}, {"weekday", 0x1F}, {"weekends", 0x60}, {"weekend", 0x60}, {"daily", 0x7F}}};

/// Puts plain marks for those that word processors and other keyboards give.
std::string with_plain_marks(std::string_view typed) {
  constexpr std::array<std::pair<std::string_view, std::string_view>, 11> marks{{{"\u2013", "-"},
                                                                                 {"\u2014", "-"},
                                                                                 {"\u2212", "-"},
                                                                                 {"~", "-"},
                                                                                 {"\uFF1A", ":"},
                                                                                 {"\uFF0C", ","},
                                                                                 {"\uFF1B", ";"},
                                                                                 {"\u00A0", " "},
                                                                                 {"\u202F", " "},
                                                                                 {"\t", " "},
                                                                                 {"\n", ";"}}};
  std::string text(typed);
  for (const auto& [mark, plain] : marks) {
    for (std::size_t at = text.find(mark); at != std::string::npos; at = text.find(mark, at)) {
      text.replace(at, mark.size(), plain);
    }
  }
  return text;
}

/// A schedule is a list of parts. Each has days, hours, or both in either order.
class ScheduleReader {
 public:
  explicit ScheduleReader(std::string_view typed) : typed_(typed) {
    if (typed.size() > longest_schedule) fail("it is longer than 1,000 bytes");
    text_ = with_plain_marks(typed);
    skip(0);
  }

  Week read() {
    Week week;
    do {
      read_part(week);
      if (!take_comma()) take(";");
    } while (!rest().empty());
    return week;
  }

 private:
  struct Hours {
    int from;
    int length;
  };

  struct ClockTime {
    int minute;
    bool bare;  ///< an hour alone
    bool twelve_hour;
  };

  [[noreturn]] void fail(const std::string& cause) const {
    throw InvalidRule(detail::quote(typed_) + " is not a schedule: " + cause);
  }
  [[noreturn]] void fail_form() const { fail("write it like Mon-Fri 09:00-18:00, or Sat,Sun, or 22:00-06:00"); }

  [[nodiscard]] std::string_view rest() const { return std::string_view(text_).substr(at_); }
  [[nodiscard]] std::string_view run_of(int (*fits)(int)) const {
    const std::string_view text = rest();
    return {text.begin(), std::ranges::find_if(text, [fits](unsigned char byte) { return fits(byte) == 0; })};
  }
  [[nodiscard]] std::string_view word() const { return run_of(std::isalpha); }
  [[nodiscard]] std::string_view digits() const { return run_of(std::isdigit); }

  void skip(std::size_t bytes) { at_ = std::min(text_.find_first_not_of(' ', at_ + bytes), text_.size()); }

  bool take(std::string_view token) {
    if (!detail::same_word(word().empty() ? rest().substr(0, token.size()) : word(), token)) return false;
    skip(token.size());
    return true;
  }
  bool take_dash() { return take("-") || take("to"); }
  bool take_comma() { return take(",") || take("&") || take("and"); }

  void read_part(Week& week) {
    const bool days_first = digits().empty();
    Days days = days_first ? read_days() : Days{};
    if (days_first) take(":");
    std::vector<Hours> hours;
    bool comma = false;
    while (!digits().empty()) {
      hours.push_back(read_hours());
      comma = take_comma();
    }
    if (!days_first && !word().empty()) {
      if (comma) fail("put ; between separate parts, and no comma between hours and their days");
      days = read_days();
    }
    if (days.none()) days.set();
    if (hours.empty()) hours.push_back({.from = 0, .length = minutes_a_day});
    for (const auto [from, length] : hours) mark(week, days, from, length);
  }

  static void mark(Week& week, Days days, int from, int length) {
    for (std::size_t day = 0; day < days.size(); ++day) {
      if (!days[day]) continue;
      for (int minute = from; minute < from + length; ++minute) {
        week.set(((day * minutes_a_day) + minute) % week.size());
      }
    }
  }

  Days read_days() {
    Days days;
    do {
      days |= read_day_range();
      take_comma();
    } while (!word().empty());
    return days;
  }

  Days read_day_range() {
    for (const auto& [name, set] : day_sets) {
      if (take(name)) return set;
    }
    std::size_t day = read_day();
    const std::size_t last = take_dash() ? read_day() : day;
    Days days;
    for (; day != last; day = (day + 1) % days.size()) days.set(day);
    return days.set(last);
  }

  /// Two letters of a name or more.
  std::size_t read_day() {
    const std::string_view typed = word();
    if (typed.empty()) fail_form();
    const auto* name = std::ranges::find_if(day_names, [typed](std::string_view whole) {
      return typed.size() >= 2 && (detail::same_word(typed, whole.substr(0, typed.size())) ||
                                   detail::same_word(typed, std::string(whole) + "s"));
    });
    if (name == day_names.end()) {
      constexpr std::array brief{"Mon"sv, "Tue"sv, "Wed"sv, "Thu"sv, "Fri"sv, "Sat"sv, "Sun"sv};
      const bool zone = detail::same_word(typed, "UTC") || rest().substr(typed.size()).starts_with('/');
      fail(zone ? "give the zone apart, as `timezone`"
                : "unknown day " + detail::quote(typed) +
                      detail::did_you_mean(typed, typed.size() > 4 ? day_names : brief));
    }
    skip(typed.size());
    take(".");
    return name - day_names.begin();
  }

  Hours read_hours() {
    const ClockTime from = read_time();
    if (!take_dash()) fail("hours need a start and an end, such as 09:00-18:00");
    const ClockTime to = read_time();
    if (from.twelve_hour != to.twelve_hour) fail("give am or pm to both times, or to neither");
    if (from.bare && to.bare && to.minute < from.minute && from.minute <= minutes_a_day / 2) {
      fail("its end may mean morning or evening; write it like 09:00-17:00");
    }
    if (from.minute == minutes_a_day) fail("24:00 can only be an end; start at 00:00");
    if (from.minute == to.minute) fail("it ends when it starts; a whole day is 00:00-24:00");
    return {.from = from.minute, .length = to.minute - from.minute + (to.minute < from.minute ? minutes_a_day : 0)};
  }

  ClockTime read_time() {
    int hour = read_number(1);
    const bool has_minutes = take(":") || take(".");
    const int minute = has_minutes ? read_number(2) : 0;
    if (has_minutes && take(":") && read_number(2) != 0) fail("times are in whole minutes");
    const bool afternoon = take("pm");
    const bool twelve_hour = afternoon || take("am");
    if (minute > 59 || (hour * 60) + minute > minutes_a_day || (twelve_hour && hour > 12)) {
      fail("times run from 00:00 to 24:00");
    }
    if (twelve_hour) hour = (hour % 12) + (afternoon ? 12 : 0);
    return {.minute = (hour * 60) + minute, .bare = !has_minutes && !twelve_hour, .twelve_hour = twelve_hour};
  }

  int read_number(std::size_t fewest_digits) {
    const std::string number(digits());
    if (number.size() < fewest_digits || number.size() > 2) fail_form();
    skip(number.size());
    return std::stoi(number);
  }

  std::string_view typed_;
  std::string text_;
  std::size_t at_ = 0;
};

std::chrono::seconds offset_of(const TimeZone* zone, std::chrono::sys_seconds time) {
  return zone != nullptr ? zone->offset_at(time) : std::chrono::seconds::zero();
}

std::size_t minute_of_week(std::chrono::sys_seconds local) {
  const auto date = std::chrono::floor<std::chrono::days>(local);
  return (std::size_t{std::chrono::weekday{date}.iso_encoding() - 1} * minutes_a_day) +
         std::chrono::floor<std::chrono::minutes>(local - date).count();
}

}  // namespace

Schedule::Schedule(std::string_view text, std::shared_ptr<const TimeZone> zone)
    : minutes_(std::make_shared<Week>(ScheduleReader(text).read())), text_(text), zone_(std::move(zone)) {}

bool Schedule::contains(std::chrono::sys_seconds time) const {
  return (*minutes_)[minute_of_week(time + offset_of(zone_.get(), time))];
}

std::chrono::sys_seconds Schedule::steady_until(std::chrono::sys_seconds time) const {
  const auto offset = offset_of(zone_.get(), time);
  const std::size_t first = minute_of_week(time + offset);
  int steady = 1;
  while (steady < minutes_a_day && (*minutes_)[(first + steady) % minutes_a_week] == (*minutes_)[first]) ++steady;

  // Clocks change at most once in a day, and on a whole minute.
  const auto start = std::chrono::floor<std::chrono::minutes>(time + offset) - offset;
  const auto after = [start](int minutes) { return start + std::chrono::minutes{minutes}; };
  while (steady > 1 && offset_of(zone_.get(), after(steady - 1)) != offset) steady /= 2;
  return after(steady);
}

}  // namespace weir
