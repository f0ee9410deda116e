#include "weir/schedule.hpp"

#include <gtest/gtest.h>

#include <array>

#include "rules/samples.hpp"

namespace weir {
namespace {

using namespace std::chrono_literals;
using std::chrono::sys_days;

/// The spans of one week in which it holds, such as "Mo0900-Mo1800".
std::string spans_of(const std::string& text) {
  constexpr std::array days{"Mo", "Tu", "We", "Th", "Fr", "Sa", "Su", "Mo"};
  const Schedule schedule(text);
  std::string spans;
  bool inside = false;
  for (int minute = 0; minute <= 7 * 1440; ++minute) {
    const auto time = sys_days{2026y / 1 / 5} + std::chrono::minutes{minute};
    if (inside == (minute < 7 * 1440 && schedule.contains(time))) continue;
    const int clock = 10000 + (minute / 60 % 24 * 100) + (minute % 60);
    spans.append(inside ? "-" : " ").append(days.at(minute / 1440)).append(std::to_string(clock).substr(1));
    inside = !inside;
  }
  return spans.substr(1);
}

TEST(Schedule, ReadsDaysAndHours) {
  EXPECT_EQ(spans_of("Mon-Tue 09:00-18:00"), "Mo0900-Mo1800 Tu0900-Tu1800");
  EXPECT_EQ(spans_of("Sat,Sun"), "Sa0000-Mo0000");
  EXPECT_EQ(spans_of("Fri-Mon"), "Mo0000-Tu0000 Fr0000-Mo0000");
  EXPECT_EQ(spans_of("Fri 22:00-06:00"), "Fr2200-Sa0600");
  EXPECT_EQ(spans_of("Sun 22:00-06:00"), "Mo0000-Mo0600 Su2200-Mo0000");
  EXPECT_EQ(spans_of("Wed 18:00-24:00"), "We1800-Th0000");
  EXPECT_EQ(spans_of("Wed 6pm-12am"), "We1800-Th0000");
  EXPECT_EQ(spans_of("00:00-24:00"), "Mo0000-Mo0000");
  EXPECT_EQ(spans_of("Mon 9:00-12:00, 13:00-18:30, Sat 10:00-11:00"), "Mo0900-Mo1200 Mo1300-Mo1830 Sa1000-Sa1100");
  EXPECT_EQ(spans_of("Tue; Thu 1:00-2:00"), "Tu0000-We0000 Th0100-Th0200");
  EXPECT_EQ(spans_of("22:00-06:00"), spans_of("daily 22:00-24:00, 00:00-06:00"));
}

TEST(Schedule, TakesTheWaysThatPeopleTypeOne) {
  const std::string office = spans_of("Mon-Fri 09:00-18:00");
  for (const char* text :
       {"monday - FRIDAY 9:00 - 18:00", "Mon\u2013Fri 09:00\u201318:00", "weekdays 9-18", "Mon to Fri, 9am to 6 PM",
        " 09:00-18:00 Mon-Fri ", "Mo-Fr: 9.00-18.00", "Mon., Tues., Wed, Thurs and Fridays 09:00:00-18:00:00",
        "Mon-Fri\u00A009\uFF1A00~18\uFF1A00", "Mon-Wed 9:00-18:00\nThu-Fri 9:00-18:00\n"}) {
    EXPECT_EQ(spans_of(text), office) << text;
  }
}

TEST(Schedule, NamesWhatIsWrong) {
  for (const auto& [text, cause] :
       std::initializer_list<std::pair<std::string, std::string>>{{"", "write it like"},
                                                                  {"Mon-", "write it like"},
                                                                  {"Mon 0900-1800", "write it like"},
                                                                  {"Mon-Firday", "did you mean \"Friday\"?"},
                                                                  {"T", "unknown day"},
                                                                  {"Mon 09:00", "a start and an end"},
                                                                  {"09:00-25:00", "to 24:00"},
                                                                  {"09:60-10:00", "to 24:00"},
                                                                  {"24:00-06:00", "only be an end"},
                                                                  {"09:00-09:00", "a whole day is"},
                                                                  {"9-5", "morning or evening"},
                                                                  {"1-5pm", "to both"},
                                                                  {"9:00:30-10:00", "whole minutes"},
                                                                  {"22:00-06:00, Sat", "separate parts"},
                                                                  {"9:00-18:00 Europe/Berlin", "`timezone`"},
                                                                  {std::string(1001, ' '), "1,000 bytes"}}) {
    const std::string& typed = text;
    EXPECT_PRED_FORMAT2(testing::IsSubstring, cause, samples::error_from([&] { return Schedule(typed); }));
  }
}

TEST(Schedule, FollowsTheClocksWhenTheyChange) {
  const Schedule night("Sun 02:30-03:30", time_zone("Europe/Berlin"));
  const auto minutes_in = [&](sys_days date) {
    int minutes = 0;
    for (auto time = date - 24h + 0min; time < date + 24h; time += 1min) minutes += night.contains(time) ? 1 : 0;
    return minutes;
  };
  EXPECT_EQ(minutes_in(2026y / 3 / 22), 60);
  EXPECT_EQ(minutes_in(2026y / 3 / 29), 30);   // the clocks skip 02:00-03:00
  EXPECT_EQ(minutes_in(2026y / 10 / 25), 90);  // and here they repeat it

  for (const sys_days date : {sys_days{2026y / 3 / 29}, sys_days{2026y / 10 / 25}}) {
    for (std::chrono::sys_seconds time = date - 26h; time < date + 5h; time += 1013s) {
      const auto until = night.steady_until(time);
      ASSERT_GT(until, time);
      for (auto later = until - 1s; later > time; later -= 5min)
        ASSERT_EQ(night.contains(later), night.contains(time));
    }
  }
}

}  // namespace
}  // namespace weir
