#include <gtest/gtest.h>

#include <string>

#include "server/admin/history.hpp"
#include "server/admin/hot_keys.hpp"
#include "server/admin/sections.hpp"

namespace weir::server::admin {
namespace {

using namespace std::chrono_literals;

EngineStats totals(std::uint64_t allowed, std::uint64_t refused) {
  return {{{.name = "p", .decisions = {{Reason::none, "", allowed}, {Reason::rate, "a", refused}}}}};
}

TEST(History, SpreadsALateReadingAndForgetsTheOld) {
  History history;
  history.record(totals(5, 1), 1);
  history.record(totals(15, 1), 5);
  EXPECT_EQ(history.sum("p", 0, 1).allowed, 5);
  EXPECT_EQ(history.sum("p", 1, 3).allowed, 4);
  EXPECT_EQ(history.sum("", -60, 60).allowed, 15);

  history.record({}, 6);  // a reload drops the policy, and the next brings it back
  for (int second = 7; second <= History::kept_seconds; ++second) history.record(totals(15, 1), second);
  EXPECT_EQ(history.sum("p", 0, 900).allowed, 15);
  EXPECT_EQ(history.sum("p", 0, 900).refused, 1);
  for (int second = 901; second <= 3000; ++second) history.record(totals(second, 1), second);
  EXPECT_EQ(history.sum("p", 2100, 3000).allowed, 900);
  EXPECT_EQ(history.sum("p", 0, 3000).refused, 0);
}

TEST(Sections, AHiddenValueStaysWithItsLineWhenOthersComeAndGo) {
  const std::string own = "policies:\n  # a://<hidden-1>\n  p: b://<hidden-2>\n";
  EXPECT_EQ(with_shared_part(own, "policies:\n  p: b://<hidden>\n"), "policies:\n  p: b://<hidden-2>\n");
  EXPECT_EQ(with_shared_part(own, "# c://<hidden>\n" + shared_part(own)), "# c://<hidden>\n" + own);
  EXPECT_EQ(with_shared_part(own, "policies:\n  # see a://<hidden>\n  p: b://<hidden>  # why\n"),
            "policies:\n  # see a://<hidden-1>\n  p: b://<hidden-2>  # why\n");
}

TEST(Sections, WhichOfTwoHiddenValuesWasDeletedIsNotGuessed) {
  EXPECT_EQ(with_shared_part("x-a:\n  - a://<hidden-1>\n  - a://<hidden-2>\n", "x-a:\n  - a://<hidden>\n"),
            "x-a:\n  - a://<hidden>\n");
}

class Hottest : public ::testing::Test {
 protected:
  Hottest() { keys.set_policies(policies); }

  void note(const std::string& user, Reason reason = Reason::none, std::uint64_t weight = 1) {
    keys.note({"p", {{"user", user}, {"path", "/"}}}, Decision(detail::Ruling{.reason = reason}), weight);
  }
  std::vector<HotKeys::Key> top(std::size_t count, HotKeys::Measure measure = HotKeys::Measure::requests) {
    return keys.top("p", measure, count);
  }

  std::vector<Policy> policies{{"p", {{"a", token_bucket(1, 1s), {"user"}}, {"b", token_bucket(1, 1h), {"user"}}}}};
  HotKeys keys;
};

TEST_F(Hottest, AFloodOfNewKeysLeavesTheHeavyAndTheRefused) {
  note("victim", Reason::rate);
  for (int i = 0; i < 20'000; ++i) {
    note(std::to_string(i));
    if (i >= 10'000 && i % 100 == 0) note("heavy");
  }
  EXPECT_LE(top(5000).size(), 1024);
  EXPECT_EQ(top(1).at(0).attrs, (decltype(HotKeys::Key::attrs){{"user", "heavy"}}));
  EXPECT_GE(top(1).at(0).counts.requests, 95);
  EXPECT_LE(top(1).at(0).counts.requests, 100);
  EXPECT_EQ(top(9, HotKeys::Measure::refusals).at(0).attrs[0].second, "victim");
}

TEST_F(Hottest, OnlyTheLastMinuteCountsAndAReloadKeepsIt) {
  note("old", Reason::rate, 1000);
  keys.advance(30);
  note("new");
  keys.set_policies(policies);
  keys.advance(59);
  EXPECT_EQ(top(1).at(0).counts.refused, 1000);
  keys.advance(60);
  ASSERT_EQ(top(9).size(), 1);
  EXPECT_EQ(top(1)[0].attrs[0].second, "new");
  keys.advance(1'000'000);
  EXPECT_TRUE(top(9).empty());
}

TEST_F(Hottest, LongKeysAreCutButStayApart) {
  for (const char last : {'a', 'b'}) note(std::string(4000, 'x') + last);
  ASSERT_EQ(top(9).size(), 2);
  EXPECT_TRUE(top(1)[0].cut);
  EXPECT_EQ(top(1)[0].attrs[0].second.size(), HotKeys::longest_key);
}

}  // namespace
}  // namespace weir::server::admin
