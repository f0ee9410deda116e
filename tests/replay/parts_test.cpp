#include <gtest/gtest.h>

#include <initializer_list>
#include <map>
#include <random>
#include <string>
#include <utility>

#include "replay/input/lines.hpp"
#include "replay/input/times.hpp"
#include "replay/key_tables.hpp"
#include "replay/text_bytes.hpp"
#include "replay/ticket_names.hpp"
#include "replay/traffic.hpp"
#include "weir/engine.hpp"

namespace weir::replay {
namespace {

using namespace std::chrono_literals;

constexpr Time half_past_nine = std::chrono::sys_days{2027y / 2 / 1} + 9h + 30min;

TEST(Times, AreReadAsTheyAreUsuallyWritten) {
  TimeReader reader;
  for (const char* text : {"1801474200",
                           "1801474200000",
                           "1801474200000000",
                           "1801474200000000000",
                           "1.8014742E+12",
                           "1801474200,0",
                           "2027-02-01T09:30:00Z",
                           "2027-02-01t09:30:00z",
                           "2027-02-01 09:30:00",
                           "2027-02-01 9:30",
                           "2027/2/1 09:30",
                           "2027-02-01T15:00:00+05:30",
                           "2027-02-01T04:30:00-0500",
                           "2027-02-01 10:30:00+01",
                           "2027-02-01 09:30 UTC",
                           "2027-02-01 10:30:00 +0100 CET",
                           "01/Feb/2027:09:30:00 +0000",
                           "31/Jan/2027:23:30:00 -1000",
                           "Mon, 01 Feb 2027 09:30:00 GMT",
                           "February 1, 2027 9:30 AM",
                           "1 feb 2027 12:30 pm +03",
                           "01.02.2027 09:30"}) {
    EXPECT_EQ(reader.read(text), half_past_nine) << text;
  }
  for (const char* text : {"1801474200.25", "1801474200250", "1801474200249999999", "2027-02-01 09:30:00,25",
                           "2027-02-01T09:30:00.249999999Z"}) {
    EXPECT_EQ(reader.read(text), half_past_nine + 250ms) << text;
  }
  EXPECT_EQ(TimeReader({.date_order = TimeOptions::DateOrder::month_first}).read("2/1/2027 9:30"), half_past_nine);
}

TEST(Times, OneIsReadTheSameWhateverCameBefore) {
  const auto texts = std::to_array<const char*>(
      {"2027-02-01 09:30:00 +01", "2027-02-01 23:59:59 +01", "2027-02-02 09:30:00 +01", "2027-02-01 09:30:00 +02",
       "2027-02-01 09:30:00 AM", "2027-02-01 12:30:00 AM", "2027-02-01 09:30:00.0", "2027-02-01 09:30:01.0",
       "2027-02-01 09:30:00.5", "2027-02-01 09:30:00", "2027-02-01 9:30:00Z", "2027-02-01 23:59:60"});
  TimeReader reader;
  for (const char* before : texts) {
    for (const char* text : texts) {
      reader.read(before);
      EXPECT_EQ(reader.read(text), TimeReader().read(text)) << before << " then " << text;
    }
  }
}

TEST(Times, ADoubtfulOneIsAnErrorThatNamesTheCause) {
  const std::initializer_list<std::pair<const char*, const char*>> cases{{"01/02/2027 09:30", "either order"},
                                                                         {"13/02/2027 09:30", "either order"},
                                                                         {"01/02/27 09:30", "four digits"},
                                                                         {"2027-02-01 09:30 CST", "offset"},
                                                                         {"2027-02-01", "no time of day"},
                                                                         {"2027-02-30 09:30", "does not exist"},
                                                                         {"2027-258-01 09:30", "not exist"},
                                                                         {"2027-02-01 24:30", "cannot be read"},
                                                                         {"1969-12-31 23:59", "from 1970"},
                                                                         {"20270201093000", "from 1970"},
                                                                         {"46419.3958", "day number"},
                                                                         {"-5", "cannot be read"},
                                                                         {"", "no time"}};
  for (const auto& [text, cause] : cases) {
    try {
      TimeReader().read(text);
      ADD_FAILURE() << text;
    } catch (const BadRequest& error) {
      EXPECT_PRED_FORMAT2(testing::IsSubstring, cause, error.what());
    }
  }
}

TEST(LineCutting, DoesNotDependOnHowTheBytesArrive) {
  for (const std::size_t piece : {1, 2, 3, 100}) {
    Lines lines(bytes_in("a\r\nbb\n\nccc\r\nd", piece));
    std::string seen;
    while (lines.next()) {
      if (lines.text() == "bb") {
        while (lines.join_next()) seen += '+';
        EXPECT_EQ(lines.text(), "bb\n\nccc\r\nd");
        lines.unjoin();
      }
      seen.append(std::to_string(lines.number())).append(lines.text());
    }
    EXPECT_EQ(seen, "1a+++2bb34ccc5d") << piece;
  }
}

TEST(KeyTables, AFloodOfKeysHidesNoHeavyOneAndOwnsUpToItsError) {
  std::mt19937 random(1);
  std::map<std::string, std::int64_t> heavy;
  TopKeys keys;
  constexpr int flood = 90'000;
  for (int i = 0; i < flood; ++i) {
    std::string once = std::to_string(i);
    keys.add(hash_of_key(once), [&] { return once; });
    if (i < flood / 2 || i % 50 != 0) continue;
    std::string often(1, static_cast<char>('a' + (random() % TopKeys::listed_keys)));
    ++heavy[often];
    keys.add(hash_of_key(often), [&] { return often; });
  }
  const Affected affected = keys.summary();
  EXPECT_TRUE(affected.keys_estimated);
  EXPECT_NEAR(static_cast<double>(affected.keys), flood, flood * 0.02);
  EXPECT_GT(affected.undercount, 0);
  ASSERT_EQ(affected.top.size(), heavy.size());
  for (const Affected::Key& key : affected.top) {
    EXPECT_LE(key.count, heavy.at(key.text));
    EXPECT_GE(key.count + affected.undercount, heavy.at(key.text));
  }
}

TEST(TicketNaming, OnlyTicketsThatMustHaveEndedAreForgotten) {
  const std::vector<Policy> policies{{"p", {{"db", concurrency(1).lease(1000s)}}}};
  const Decision grant = Engine(policies).decide({.policy = "p"});
  TicketNames names(policies);
  const auto add = [&](std::string_view name, Duration at, std::optional<Duration> hold) {
    wire::Call call;
    call.as = name;
    call.request.hold = hold;
    names.add(call, grant, Time{at});
  };
  add("held", 0s, 5000s);
  add("renewed", 0s, 10s);
  for (int second = 0; second < 5000; ++second) {
    add(std::to_string(second), second * 1s, second == 4000 ? std::nullopt : std::optional<Duration>(1s));
    names.renew("renewed", Time{second * 1s});
  }
  EXPECT_LT(names.size(), 1100U);
  for (const char* live : {"held", "renewed", "4000"}) EXPECT_TRUE(names.find(live)) << live;
  EXPECT_FALSE(names.find("7"));
}

TEST(TrafficSteps, EachRequestStaysInItsStepAsStepsLengthen) {
  TrafficCounter counter;
  std::vector<Time> times;
  for (Duration gap = 1s; gap < std::chrono::years{30}; gap += gap / 9) {
    ++counter.step_at(times.emplace_back(half_past_nine + gap)).allowed;
    const Traffic& traffic = counter.traffic();
    ASSERT_LE(traffic.steps.size(), 360U);
    std::vector<std::int64_t> expected(traffic.steps.size());
    for (const Time time : times) ++expected.at((time - traffic.start) / traffic.step);
    ASSERT_TRUE(std::ranges::equal(expected, traffic.steps, {}, {}, &Traffic::Step::allowed));
  }
}

}  // namespace
}  // namespace weir::replay
