// What the memory store keeps exactly when rules or the wall clock change under it.

#include <gtest/gtest.h>

#include <string>
#include <vector>

#include "weir/weir.hpp"

namespace weir {
namespace {

using namespace std::chrono_literals;

struct Change : ::testing::Test {
  void rules(const Algorithm& own, std::vector<Override> overrides = {}) {
    engine.reload({{"p", {{.name = "a", .algorithm = own, .overrides = std::move(overrides)}}}});
  }
  static Override for_plans(std::vector<std::string> plans, const Algorithm& algorithm) {
    return {{{"plan", std::move(plans)}}, algorithm};
  }
  int passed(int tries) {
    int count = 0;
    for (int index = 0; index < tries; ++index) count += engine.decide({"p", {{"plan", "gold"}}}) ? 1 : 0;
    return count;
  }
  void wait(Duration length) {
    clock.advance(length);
    store.sweep();
  }

  ManualClock clock{Time{std::chrono::days{20'000}}};
  MemoryStore store{{.clock = &clock}};
  Engine engine{{}, store};
};

TEST_F(Change, AnOverrideKeepsItsKeysWhenOthersAreAddedOrItIsEdited) {
  const Algorithm fast = token_bucket(1000, 1s);
  rules(fast, {for_plans({"gold"}, token_bucket(10, 1h))});
  ASSERT_EQ(passed(20), 10);
  rules(fast, {for_plans({"staff"}, fast), for_plans({"gold"}, token_bucket(11, 1h))});
  wait(1s);
  EXPECT_EQ(passed(20), 1);
  rules(fast, {for_plans({"new"}, fast), for_plans({"staff"}, fast),
               for_plans({"gold", "silver"}, token_bucket(11, 1h))});
  wait(1s);
  EXPECT_EQ(passed(20), 0);
}

TEST_F(Change, TheKeysOfARemovedOverrideRefillAtTheLimitsOwnRate) {
  rules(token_bucket(100, 1s).burst(1), {for_plans({"gold"}, token_bucket(1, 24h))});
  ASSERT_EQ(passed(2), 1);
  rules(token_bucket(100, 1s).burst(1));
  EXPECT_EQ(passed(1), 0);
  wait(10ms);
  EXPECT_EQ(passed(2), 1);
}

TEST_F(Change, SwitchingALimitOffAndOnForgivesNothing) {
  for (const auto make : {token_bucket, fixed_window, sliding_window, sliding_counter}) {
    rules(make(10, 24h));
    ASSERT_EQ(passed(20), 10);
    rules(make(0, 1s));
    wait(1min);
    EXPECT_EQ(passed(1), 0);
    rules(make(10, 24h));
    wait(1min);
    EXPECT_EQ(passed(1), 0);
  }
}

TEST_F(Change, ABucketIsCarriedThroughEachRateWhetherOrNotItIsSwept) {
  rules(token_bucket(1, 1s).burst(100));
  ASSERT_EQ(passed(100), 100);
  for (int rate = 2; rate <= 5; ++rate) {
    clock.advance(1s);
    rules(token_bucket(rate, 1s).burst(100));
    if (rate == 3) store.sweep();
  }
  EXPECT_EQ(passed(100), 1 + 2 + 3 + 4);
}

TEST_F(Change, ARefundLeavesOutWhatTheFasterOfTwoRatesRefilled) {
  rules(token_bucket(2, 1s).burst(10));
  const Ticket ticket = engine.decide({.policy = "p", .cost = 10, .hold = 1min}).ticket();
  clock.advance(2250ms);
  ASSERT_EQ(passed(10), 4);
  rules(token_bucket(1, 1s).burst(10));
  ASSERT_TRUE(engine.release(ticket, {.cost = 0}));
  EXPECT_EQ(engine.peek({"p"}).reset_after(), 4s);
}

TEST_F(Change, ANewRateKeepsAWarmUpsWarmth) {
  rules(warm_up(1, 1s).over(4s));
  ASSERT_EQ(passed(1), 1);  // a quarter warm, and 2.5 s to wait
  rules(warm_up(100, 1s).over(4s));
  clock.advance(2500ms);
  ASSERT_EQ(passed(1), 1);
  EXPECT_EQ(engine.peek({"p"}).retry_after(), 19'950us);
}

TEST_F(Change, AWallClockSteppedBackOpensNoExtraWindow) {
  rules(fixed_window(100, 24h));
  ASSERT_EQ(passed(200), 100);
  clock.step_wall_clock(-1s);
  clock.advance(24h);
  int next_day = passed(200);
  clock.advance(1s);
  next_day += passed(200);
  EXPECT_EQ(next_day, 100);
  EXPECT_EQ(engine.peek({"p"}).retry_after(), 24h);
}

TEST_F(Change, AChargeAndAnAcquireDoNotShareAnId) {
  rules(token_bucket(10, 24h));
  ASSERT_TRUE(engine.decide({.policy = "p", .cost = 4, .id = "x"}));
  for (int repeat = 0; repeat < 2; ++repeat) engine.charge({.policy = "p", .cost = 4, .id = "x"});
  EXPECT_EQ(engine.peek({"p"}).remaining(), 2);
}

}  // namespace
}  // namespace weir
