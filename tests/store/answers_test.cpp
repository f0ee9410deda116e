// Which limits apply to a request, and what the answer says.

#include <limits>

#include "store/suite.hpp"

namespace weir::testing {
namespace {

const Algorithm& once() {
  static const Algorithm algorithm = fixed_window(1, 1min);
  return algorithm;
}

Call with(std::string_view name, std::string_view value) { return {.attrs = {{name, value}}}; }

TEST_P(AnyStore, CostAboveTheSizeNeverPassesAndChargesNothing) {
  auto t = timeline(token_bucket(3, 1s));
  EXPECT_EQ(t.ask(costing(4)), never().by("a").leaving(3));
  EXPECT_EQ(t.ask(costing(3)), allowed());
}

TEST_P(AnyStore, LimitOfZeroRefusesEverything) {
  for (const Algorithm& algorithm :
       {token_bucket(0, 1s), leaky_bucket(0, 1s), fixed_window(0, 1s), sliding_window(0, 1s),
        sliding_counter(0, 1s), warm_up(0, 1s).over(1s), concurrency(0)}) {
    auto t = timeline(algorithm);
    for (const Duration time : {0s, 1s, 2s}) EXPECT_EQ(t.at(time).ask(), never().leaving(0));
  }
}

TEST_P(AnyStore, CostsOutOfRangeAreErrorsAndMakeNoPermits) {
  using Range = std::numeric_limits<std::int64_t>;
  auto t = timeline(token_bucket(2, 1h));
  const Ticket ticket = t.hold(1);
  for (const std::int64_t cost : {std::int64_t{-10}, Range::min(), Range::max(), bounds::max_count + 1}) {
    EXPECT_THROW(t.ask(costing(cost)), BadRequest);
    EXPECT_THROW(t.ask({.costs = {{"a", cost}}}), BadRequest);
    EXPECT_THROW(t.peek(costing(cost)), BadRequest);
    EXPECT_THROW(t.charge(costing(cost)), BadRequest);
    EXPECT_THROW(t.settle(ticket, cost), BadRequest);
  }
  EXPECT_THROW(t.ask(costing(0)), BadRequest);
  EXPECT_TRUE(t.release(ticket));
  EXPECT_EQ(t.admits(3), 1);
}

TEST_P(AnyStore, UnknownNamesAreErrors) {
  auto t = timeline(once());
  EXPECT_THROW(t.engine().decide({"q"}), UnknownPolicy);
  EXPECT_THROW(t.ask({.costs = {{"b", 1}}}), BadRequest);
  EXPECT_THROW(t.reset({}, "b"), BadRequest);
  EXPECT_THROW(timeline({{"a", once(), {"cost"}}}), InvalidRule);
  EXPECT_EQ(t.ask(), allowed());
}

TEST_P(AnyStore, RefusalByOneLimitChargesNoOther) {
  auto t = timeline({{"global", token_bucket(1000, 1s)}, {"user", token_bucket(5, 1s), {"user"}}});
  EXPECT_EQ(t.admits(1000, by_user("bot")), 5);
  EXPECT_EQ(t.ask(by_user("bot")), too_fast().by("user"));
  EXPECT_EQ(t.ask({.attrs = {{"user", "b"}}, .costs = {{"global", 995}}}), allowed().by("global").leaving(0));
}

TEST_P(AnyStore, BusyRefusalSpendsNoRate) {
  auto t = timeline({{"calls", fixed_window(2, 1min)}, {"slots", concurrency(1)}});
  const Ticket ticket = t.ask().ticket();
  EXPECT_EQ(t.at(1s).ask(), busy().by("slots"));
  EXPECT_TRUE(t.at(2s).release(ticket));
  EXPECT_EQ(t.at(3s).ask(), allowed());
}

TEST_P(AnyStore, RateRefusalTakesNoSlot) {
  auto t = timeline({{"slots", concurrency(2)}, {"calls", token_bucket(1, 1s)}});
  EXPECT_EQ(t.admits(5), 1);
  EXPECT_FALSE(t.ask().ticket());
  EXPECT_EQ(t.at(1s).ask(), allowed());
}

TEST_P(AnyStore, ReasonsRankNeverPausedRateBusy) {
  auto t = timeline({{"slots", concurrency(1)},
                     {"rate", token_bucket(5, 1s)},
                     {"vendor", token_bucket(100, 1s)},
                     {"small", token_bucket(5, 1ms)}});
  EXPECT_EQ(t.ask(costing(4)), allowed());
  EXPECT_EQ(t.ask(), busy().by("slots"));
  EXPECT_EQ(t.ask(costing(2)), too_fast(200ms).by("rate"));
  EXPECT_TRUE(t.pause(5s, {}, "vendor"));
  EXPECT_EQ(t.ask(costing(2)), paused(5s).by("vendor"));
  EXPECT_EQ(t.ask({.cost = 2, .costs = {{"small", 6}}}), never().by("small"));
}

TEST_P(AnyStore, RefusalNamesTheLongestWait) {
  auto t = timeline({{"second", token_bucket(1, 1s)}, {"minute", sliding_window(1, 1min)}});
  EXPECT_EQ(t.ask(), allowed());
  EXPECT_EQ(t.ask(), too_fast(1min).by("minute"));
}

TEST_P(AnyStore, GrantNamesTheLeastRemaining) {
  auto t = timeline({{"second", token_bucket(3, 1s)}, {"minute", fixed_window(5, 1min)}});
  EXPECT_EQ(t.ask(costing(3)), allowed().by("second").leaving(0).resetting_in(1s));
  EXPECT_EQ(t.at(1s).ask(), allowed().by("minute").leaving(1).resetting_in(59s));
}

TEST_P(AnyStore, TiesGoToTheFirstLimit) {
  auto rates = timeline({{"z", sliding_window(1, 1min)}, {"a", once()}});
  EXPECT_EQ(rates.ask(), allowed().by("z"));
  EXPECT_EQ(rates.ask(), too_fast(1min).by("z"));
  EXPECT_EQ(rates.ask(costing(2)), never().by("z"));
  auto slots = timeline({{"z", concurrency(1).lease(1s)}, {"a", concurrency(1).lease(1h)}});
  EXPECT_EQ(slots.ask(), allowed());
  EXPECT_EQ(slots.ask(), busy().by("z"));
}

TEST_P(AnyStore, CostsByNameReplaceTheCommonCost) {
  auto t = timeline({{"calls", fixed_window(10, 1min)}, {"tokens", fixed_window(1000, 1min)}});
  EXPECT_EQ(t.ask({.cost = 2, .costs = {{"tokens", 900}}}), allowed().by("calls").leaving(8));
  EXPECT_EQ(t.ask({.costs = {{"tokens", 101}}}), too_fast().by("tokens").leaving(100));
  EXPECT_EQ(t.ask({.costs = {{"tokens", 90}}}), allowed().by("calls").leaving(7));
}

TEST_P(AnyStore, TicketComesOnlyWithSomethingToFinish) {
  auto t = timeline(token_bucket(5, 1s));
  EXPECT_FALSE(t.ask().ticket());
  EXPECT_FALSE(t.peek({.hold = 1s}).ticket());
  EXPECT_TRUE(t.ask({.hold = 1s}).ticket());
  EXPECT_TRUE(timeline(concurrency(1)).ask().ticket());
}

TEST_P(AnyStore, KeysOfSeveralValuesNeverCollide) {
  auto t = timeline({{"a", once(), {"x", "y"}}});
  const std::vector<std::pair<std::string_view, std::string_view>> keys{
      {"a", "bc"}, {"ab", "c"}, {"a:b", "c"}, {"a", "b:c"},       {"{a}", "b:c"},    {"bc", "a"},
      {"abc", ""}, {"", "abc"}, {"A", "bc"},  {{"a\0", 2}, "bc"}, {"a", {"\0bc", 3}}};
  for (const auto& [x, y] : keys) EXPECT_EQ(t.ask({.attrs = {{"x", x}, {"y", y}}}), allowed()) << x << ' ' << y;
  for (const auto& [x, y] : keys) EXPECT_EQ(t.ask({.attrs = {{"y", y}, {"z", "other"}, {"x", x}}}), too_fast());
}

TEST_P(AnyStore, PoliciesAndLimitsShareNoCounts) {
  auto t = timeline(once());
  t.engine().reload({{"p", {{"ab", once()}}}, {"pa", {{"b", once()}}}, {"q", {{"ab", once()}}}});
  for (const char* policy : {"p", "pa", "q"}) EXPECT_EQ(t.engine().decide({policy}), allowed());
}

TEST_P(AnyStore, MissingAttributeIsAnErrorThatNamesIt) {
  auto t = timeline({{"total", once()}, {"each", once(), {"tenant"}}});
  try {
    t.ask();
    ADD_FAILURE() << "it was decided";
  } catch (const BadRequest& error) {
    EXPECT_NE(std::string_view(error.what()).find("tenant"), std::string_view::npos) << error.what();
  }
  EXPECT_EQ(t.ask(with("tenant", "a")), allowed());
}

TEST_P(AnyStore, MissingAttributeCanSkipTheLimit) {
  auto t = timeline({{"a", once(), {"user"}, IfMissing::skip}});
  EXPECT_EQ(t.admits(3), 3);
  EXPECT_EQ(t.ask().limit(), nullptr);
  EXPECT_EQ(t.admits(3, by_user("a")), 1);
}

TEST_P(AnyStore, MissingAttributeCanShareOneKey) {
  auto t = timeline({{"a", once(), {"user"}, IfMissing::share}});
  EXPECT_EQ(t.admits(3), 1);
  EXPECT_EQ(t.ask(with("ip", "192.0.2.1")), too_fast());
  EXPECT_EQ(t.ask(by_user("a")), allowed());
}

TEST_P(AnyStore, ConditionalLimitAppliesOnlyWhenEveryMatchHolds) {
  auto t = timeline(
      {{.name = "a", .algorithm = once(), .per = {"user"}, .when = {{"method", {"POST"}}, {"path", {"/login"}}}}});
  EXPECT_EQ(t.admits(3, with("method", "POST")), 3);
  EXPECT_EQ(t.admits(3, {.attrs = {{"method", "GET"}, {"path", "/login"}, {"user", "a"}}}), 3);
  EXPECT_EQ(t.admits(3, {.attrs = {{"method", "POST"}, {"path", "/login"}, {"user", "a"}}}), 1);
}

TEST_P(AnyStore, ConditionsMatchValuesGlobsAndNetworks) {
  struct Row {
    std::string pattern;
    std::vector<std::string_view> fitting;
    std::vector<std::string_view> others;
  };
  const std::vector<Row> rows{
      {"gold", {"gold"}, {"golden", "Gold", "gol", ""}},
      {"bot-*", {"bot-", "bot-7"}, {"a-bot-7", "bot"}},
      {"*.example.com",
       {"a.example.com", "a.b.example.com"},
       {"example.com", "aXexample.com", "a.example.com.evil"}},
      {"a*b*c", {"abc", "abbcbc"}, {"abcb", "ac"}},
      {"v?", {"v1"}, {"v", "v12"}},
      {"/api/v1", {"/api/v1"}, {"/api/v12"}},
      {"10.0.0.0/8",
       {"10.0.0.0", "10.255.255.255", "::ffff:10.1.2.3"},
       {"9.255.255.255", "11.0.0.0", "10.x", "a00::"}},
      {"192.0.2.128/25", {"192.0.2.128", "192.0.2.255"}, {"192.0.2.127"}},
      {"192.0.2.1/32", {"192.0.2.1"}, {"192.0.2.0", "192.0.2.10"}},
      {"0.0.0.0/0", {"203.0.113.9"}, {"2001:db8::1", "nobody"}},
      {"2001:db8::/32", {"2001:db8::1", "2001:DB8:ffff::"}, {"2001:db9::1", "32.1.13.184"}},
  };
  for (const Row& row : rows) {
    auto t = timeline_of({.name = "p", .limits = {{"a", once()}}, .block = {{{"x", {"unrelated", row.pattern}}}}});
    for (const auto value : row.fitting)
      EXPECT_EQ(t.peek(with("x", value)), blocked()) << row.pattern << ' ' << value;
    for (const auto value : row.others)
      EXPECT_EQ(t.peek(with("x", value)), allowed()) << row.pattern << ' ' << value;
  }
}

TEST_P(AnyStore, ExemptRequestsPassUncountedUnlessBlocked) {
  auto t = timeline_of({.name = "p",
                        .limits = {{"total", once()}, {"user", once(), {"user"}}},
                        .exempt = {{{"ip", {"127.0.0.0/8"}}}, {{"user", {"probe"}}}},
                        .block = {{{"user", {"mallory"}}}}});
  EXPECT_EQ(t.admits(3, with("ip", "127.0.0.1")), 3);
  EXPECT_EQ(t.admits(3, by_user("probe")), 3);
  t.charge(by_user("probe"));
  EXPECT_EQ(t.ask(by_user("mallory")), blocked());
  EXPECT_EQ(t.ask({.attrs = {{"ip", "127.0.0.1"}, {"user", "mallory"}}}), blocked());
  EXPECT_EQ(t.admits(3, by_user("a")), 1);
}

TEST_P(AnyStore, FirstMatchingOverrideWins) {
  auto t = timeline({{.name = "a",
                      .algorithm = once(),
                      .per = {"plan"},
                      .overrides = {{{{"plan", {"gold", "staff"}}}, fixed_window(5, 1min)},
                                    {{{"plan", {"g*"}}}, token_bucket(3, 1min)}}}});
  EXPECT_EQ(t.admits(9, with("plan", "gold")), 5);
  EXPECT_EQ(t.admits(9, with("plan", "staff")), 5);
  EXPECT_EQ(t.admits(9, with("plan", "green")), 3);
  EXPECT_EQ(t.admits(9, with("plan", "free")), 1);
}

}  // namespace
}  // namespace weir::testing
