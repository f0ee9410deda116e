// Trying a limit with care: shadows, hours and samples.

#include <gmock/gmock.h>

#include <map>
#include <set>

#include "store/suite.hpp"

namespace weir::testing {
namespace {

using ::testing::ElementsAre;
using ::testing::IsEmpty;

Limit shadow_of(std::string name, const Algorithm& algorithm, std::vector<std::string> per = {}) {
  return {.name = std::move(name), .algorithm = algorithm, .per = std::move(per), .shadow = true};
}

Override sampled(std::string name, std::int64_t hundredths, const Algorithm& algorithm) {
  return {.when = {}, .algorithm = algorithm, .sample = percent(hundredths), .name = std::move(name)};
}

constexpr std::chrono::sys_days a_monday = std::chrono::year{2027} / 1 / 4;

TEST_P(AnyStore, ShadowReportsExactlyWhatItWouldRefuse) {
  for (const Algorithm& algorithm :
       {token_bucket(3, 1s), leaky_bucket(3, 1s), fixed_window(3, 1s), sliding_window(3, 1s),
        sliding_counter(3, 1s), warm_up(3, 1s).over(2s), concurrency(3).lease(1s), token_bucket(0, 1s)}) {
    auto real = timeline(algorithm);
    auto shaded = timeline({shadow_of("a", algorithm)});
    for (Duration time = 1000h; time < 1000h + 3s; time += 130ms) {
      const Decision answer = shaded.at(time).ask();
      ASSERT_EQ(answer, allowed().after(0s));
      EXPECT_EQ(answer.limit(), nullptr);
      ASSERT_EQ(answer.shadowed(), !real.at(time).ask()) << to_string(algorithm.kind());
    }
  }
}

TEST_P(AnyStore, ShadowChangesNoAnswerOfTheOthers) {
  auto t = timeline({shadow_of("one", token_bucket(1, 1h)),
                     {"real", token_bucket(3, 3s)},
                     shadow_of("queue", leaky_bucket(1, 1h).queue(1)),
                     shadow_of("keyed", token_bucket(1, 1h), {"user"})});
  EXPECT_THAT(t.at(1000h).ask().shadow(), IsEmpty());
  const Decision second = t.ask();
  EXPECT_EQ(second, allowed().by("real").leaving(1).after(0s));
  EXPECT_THAT(second.shadow(), ElementsAre("one"));
  EXPECT_THAT(t.peek().shadow(), ElementsAre("one", "queue"));
  EXPECT_EQ(t.ask(), allowed().by("real").leaving(0));
  const Decision refused = t.ask(by_user("ann"));
  EXPECT_EQ(refused, too_fast(1s).by("real"));
  EXPECT_THAT(t.at(1000h + 1s).ask(by_user("ann")).shadow(), ElementsAre("one", "queue")) << "a refusal charged it";
}

TEST_P(AnyStore, ShadowKeepsItsCountsWhenItIsEnforced) {
  auto t = timeline({shadow_of("a", token_bucket(5, 1h))});
  EXPECT_EQ(t.at(1000h).admits(3), 3);
  const Decision early = t.ask(costing(9));
  t.reload({{"a", token_bucket(5, 1h)}});
  EXPECT_EQ(t.admits(9), 2);
  EXPECT_THAT(early.shadow(), ElementsAre("a"));
}

TEST_P(AnyStore, ShadowSlotIsFreedWithItsTicket) {
  auto t = timeline({shadow_of("a", concurrency(1))});
  const Ticket ticket = t.at(1000h).ask().ticket();
  EXPECT_TRUE(t.ask().shadowed());
  EXPECT_TRUE(t.release(ticket));
  EXPECT_FALSE(t.ask().shadowed());
}

TEST_P(AnyStore, ShadowLeaseCutsNoTicketShort) {
  const Limit brief = shadow_of("brief", concurrency(5).lease(1s));
  auto slots = timeline({{"real", concurrency(1).lease(5min)}, brief});
  EXPECT_EQ(slots.engine().lease_of({"p"}), 5min);
  const Ticket slot = slots.at(1000h).ask().ticket();
  EXPECT_TRUE(slots.at(1000h + 4min).renew(slot));
  EXPECT_EQ(slots.at(1000h + 6min).ask(), busy());

  auto watched = timeline_of({.name = "p", .limits = {brief}, .breaker = Breaker{.min_calls = 1}});
  const Ticket call = watched.at(1000h).ask().ticket();
  EXPECT_TRUE(watched.at(1000h + 20s).release(call, {.outcome = Outcome::failed}));
  EXPECT_EQ(watched.ask().reason(), Reason::breaker_open);
}

TEST_P(AnyStore, PauseThatMeetsOnlyShadowsNamesNoKey) {
  auto t = timeline({{"total", token_bucket(9, 1s)}, shadow_of("each", token_bucket(9, 1s), {"user"})});
  EXPECT_FALSE(t.at(1000h).pause(1min, {{"user", "ann"}}));
  EXPECT_FALSE(t.ask(by_user("ann")).shadowed());
  EXPECT_TRUE(t.pause(1min, {{"user", "ann"}}, "each"));
  EXPECT_TRUE(t.ask(by_user("ann")).shadowed());
  EXPECT_TRUE(t.reset({{"user", "ann"}}));
}

TEST_P(AnyStore, HoursSelectAnOverrideOnTheSameCounts) {
  const Override office{.when = {}, .algorithm = fixed_window(2, 24h), .during = Schedule("Mon-Fri 09:00-18:00")};
  auto t = timeline({{.name = "a", .algorithm = fixed_window(5, 24h), .overrides = {office}}});
  EXPECT_EQ(t.on(a_monday, 9h - 1us).ask(), allowed().leaving(4));
  EXPECT_EQ(t.on(a_monday, 9h).admits(9), 1);
  EXPECT_EQ(t.on(a_monday, 17h + 50min).ask(), too_fast(10min));
  EXPECT_EQ(t.on(a_monday, 18h).admits(9), 3);
  EXPECT_EQ(t.on(a_monday + std::chrono::days{5}, 10h).admits(9), 5);
}

TEST_P(AnyStore, LimitWithHoursAppliesOnlyInThem) {
  auto t = timeline({{.name = "a", .algorithm = token_bucket(1, 100h), .during = Schedule("22:00-06:00")}});
  EXPECT_EQ(t.on(a_monday, 21h).admits(3), 3);
  EXPECT_EQ(t.on(a_monday, 23h).admits(3), 1);
  EXPECT_EQ(t.on(a_monday, 30h).admits(3), 3);
}

TEST_P(AnyStore, SamplesAreStableApartAndCounted) {
  const auto limit_with = [](std::int64_t first) {
    return Limit{
        .name = "a",
        .algorithm = token_bucket(1, 1h),
        .per = {"user"},
        .overrides = {sampled("two", first, sliding_window(2, 1h)), sampled("three", 20, token_bucket(3, 1h))}};
  };
  auto t = timeline({limit_with(10)});
  t.at(1000h);
  constexpr int users = 300;
  std::map<int, std::set<std::string>> by_allowance;
  for (int user = 0; user < users; ++user)
    by_allowance[t.admits(4, by_user(std::to_string(user)))].insert(std::to_string(user));
  EXPECT_NEAR(static_cast<double>(by_allowance[2].size()), users * 0.1, 15);
  EXPECT_NEAR(static_cast<double>(by_allowance[3].size()), users * 0.2, 20);

  const std::vector<VariantCount> variants = t.engine().stats().policies[0].limits[0].variants;
  ASSERT_EQ(variants.size(), 3);
  EXPECT_EQ(variants[1].name, "three");
  EXPECT_EQ(variants[1].allowed, 3 * by_allowance[3].size());
  EXPECT_EQ(variants[1].refused, by_allowance[3].size());
  EXPECT_EQ(variants[2].name, "default");
  EXPECT_EQ(variants[2].refused, 3 * by_allowance[1].size());

  t.reload({limit_with(50)});
  for (const std::string& user : by_allowance[2])
    EXPECT_EQ(t.engine().explain({"p", {{"user", user}}}).limits[0].variant, "two") << "a larger sample lost a key";
}

TEST_P(AnyStore, ExplanationSaysWhatAppliesAndChargesNothing) {
  using Use = LimitExplanation::Use;
  const Override gold{{{"plan", {"gold"}}}, token_bucket(10, 1h)};
  auto t = timeline({{.name = "a",
                      .algorithm = token_bucket(2, 1h),
                      .per = {"user"},
                      .overrides = {gold},
                      .reserve = {percent(20)}},
                     {.name = "b", .algorithm = fixed_window(1, 1h)},
                     {.name = "c", .algorithm = fixed_window(1, 1h), .when = {{"plan", {"free"}}}},
                     {.name = "d", .algorithm = fixed_window(1, 1h), .during = Schedule("Sun")}});
  const Attributes attrs{{"user", "ann"}, {"plan", "gold"}};
  ASSERT_TRUE(t.on(a_monday).ask({.attrs = attrs}));
  for (int turn = 0; turn < 2; ++turn) {
    const Explanation told = t.engine().explain({"p", attrs});
    EXPECT_EQ(told.verdict, too_fast(1h).by("b"));
    EXPECT_EQ(told.limits[0].override_index, 0);
    EXPECT_EQ(told.limits[0].algorithm, token_bucket(10, 1h));
    EXPECT_EQ(told.limits[0].withheld, 2);
    EXPECT_EQ(told.limits[0].key[0].second, "ann");
    EXPECT_EQ(told.limits[0].standing, allowed().leaving(7));
    EXPECT_EQ(told.limits[2].use, Use::other_condition);
    EXPECT_EQ(told.limits[3].use, Use::other_hours);
  }
  const Explanation lacking = t.engine().explain({"p"});
  EXPECT_EQ(lacking.limits[0].missing, "user");
  EXPECT_FALSE(lacking.verdict);
}

}  // namespace
}  // namespace weir::testing
