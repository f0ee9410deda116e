// What happens to usage when the rules, a key's override or the clock change.

#include <functional>

#include "store/suite.hpp"

namespace weir::testing {
namespace {

using Counting = std::function<Algorithm(std::int64_t count)>;

/// Each passes `count` at once, and frees none of them within a few seconds.
std::vector<Counting> hourly() {
  return {[](auto count) { return token_bucket(count, 1h); },
          [](auto count) { return leaky_bucket(count, 1h).queue(count - 1); },
          [](auto count) { return fixed_window(count, 1h); },
          [](auto count) { return fixed_window(count, 1h).align(Align::first_request); },
          [](auto count) { return sliding_window(count, 1h); },
          [](auto count) { return sliding_counter(count, 1h); },
          [](auto count) { return concurrency(count).lease(1h); }};
}

Limit with_gold(const Algorithm& usual, const Algorithm& for_gold) {
  return {.name = "a", .algorithm = usual, .overrides = {{{{"plan", {"gold"}}}, for_gold}}};
}

Call gold() { return {.attrs = {{"plan", "gold"}}}; }

TEST_P(AnyStore, RaisedLimitAdmitsOnlyTheDifference) {
  for (const Counting& limit : hourly()) {
    auto t = timeline(limit(10));
    EXPECT_EQ(t.at(1000h).admits(50), 10);
    t.change_to(limit(20));
    EXPECT_EQ(t.admits(50), 10) << to_string(limit(1).kind());
  }
}

TEST_P(AnyStore, LoweredLimitLeavesNothingAndDoesNotUnderflow) {
  for (const Counting& limit : hourly()) {
    SCOPED_TRACE(to_string(limit(1).kind()));
    auto t = timeline(limit(5));
    EXPECT_EQ(t.at(1000h).admits(4), 4);
    t.change_to(limit(2));
    EXPECT_FALSE(t.ask());
    EXPECT_EQ(t.ask().remaining(), 0);
    t.change_to(limit(5));
    EXPECT_EQ(t.admits(5), 1);
  }
}

TEST_P(AnyStore, BucketRefillsAtEachRateForAsLongAsItApplied) {
  auto t = timeline(token_bucket(1, 1s).burst(100));
  EXPECT_EQ(t.ask(costing(100)), allowed());
  t.at(10s).change_to(token_bucket(5, 1s).burst(100));
  t.at(12s).change_to(token_bucket(1, 2s).burst(100));
  EXPECT_EQ(t.at(18s).peek(), allowed().leaving(10 + 10 + 3));
}

TEST_P(AnyStore, SlowedBucketIsNotForgottenAtItsOldTime) {
  auto t = timeline({{"a", token_bucket(10, 1s), {"user"}}});
  EXPECT_EQ(t.ask(by_user("a", 10)), allowed());
  t.change_to(token_bucket(10, 10h));
  t.at(30min);
  for (int other = 0; other < 3000; ++other) t.ask(by_user(std::to_string(other)));
  EXPECT_EQ(t.ask(by_user("a")), too_fast(30min));
}

TEST_P(AnyStore, SlidingWindowKeepsItsEntriesUnderANewPeriod) {
  auto t = timeline(sliding_window(2, 1min));
  EXPECT_EQ(t.admits(2), 2);
  t.at(10s).change_to(sliding_window(2, 2min));
  EXPECT_EQ(t.at(90s).ask(), too_fast(30s));
  t.change_to(sliding_window(2, 100s));
  EXPECT_EQ(t.ask(), too_fast(10s));
}

TEST_P(AnyStore, WarmLimitStaysWarmUnderANewRate) {
  auto t = timeline(warm_up(2, 1s).over(4s));
  EXPECT_EQ(t.admits(4, {}, 1375ms), 4);
  t.change_to(warm_up(4, 1s).over(4s));
  EXPECT_EQ(t.ask(), too_fast(625ms));
  EXPECT_EQ(t.at(4750ms).ask(), allowed());
  EXPECT_EQ(t.ask(), too_fast(250ms));
}

TEST_P(AnyStore, NewAlgorithmOrWindowLengthStartsFresh) {
  const std::vector<std::pair<Algorithm, Algorithm>> changes{{token_bucket(3, 1h), sliding_window(3, 1h)},
                                                             {token_bucket(3, 1h), leaky_bucket(3, 1h).queue(2)},
                                                             {fixed_window(3, 1h), sliding_counter(3, 1h)},
                                                             {fixed_window(3, 1h), fixed_window(3, 2h)},
                                                             {sliding_counter(3, 1h), sliding_counter(3, 2h)}};
  for (const auto& [before, after] : changes) {
    auto t = timeline(before);
    EXPECT_EQ(t.admits(5), 3);
    t.change_to(after);
    EXPECT_EQ(t.admits(5), 3) << to_string(after.kind());
  }
}

TEST_P(AnyStore, UsageFollowsALimitsNameAndNotItsPlace) {
  const Algorithm three = token_bucket(3, 1h);
  auto t = timeline(three);
  EXPECT_EQ(t.admits(2), 2);
  t.reload({{"new", three}, {"a", three}});
  EXPECT_EQ(t.ask(), allowed().by("a").leaving(0));
  t.reload({{"renamed", three}});
  EXPECT_EQ(t.admits(5), 3);
}

TEST_P(AnyStore, TicketsAndPausesOutliveAReload) {
  auto t = timeline({{"tokens", token_bucket(10, 10h)}, {"slots", concurrency(1)}});
  const Ticket ticket = t.hold(8);
  EXPECT_TRUE(t.pause(1s));
  t.reload({{"slots", concurrency(1)}, {"tokens", token_bucket(20, 10h)}});
  EXPECT_TRUE(t.settle(ticket, 3));
  EXPECT_EQ(t.ask(), paused(1s));
  EXPECT_EQ(t.at(1s).ask(costing(18)), too_fast().leaving(17));
  EXPECT_EQ(t.ask(), allowed());
}

TEST_P(AnyStore, TicketOfARemovedLimitTouchesNoOther) {
  auto t = timeline(fixed_window(10, 1h));
  const Ticket ticket = t.hold(8);
  t.reload({{"b", fixed_window(10, 1h)}});
  EXPECT_EQ(t.ask(costing(10)), allowed());
  EXPECT_TRUE(t.settle(ticket, 0));
  EXPECT_EQ(t.ask(), too_fast());
}

TEST_P(AnyStore, InvalidReloadKeepsTheOldRules) {
  auto t = timeline(token_bucket(2, 1h));
  EXPECT_EQ(t.ask(), allowed());
  EXPECT_THROW(t.reload({{"a", token_bucket(9, 1h)}, {"a", concurrency(1)}}), InvalidRule);
  EXPECT_EQ(t.admits(9), 1);
}

TEST_P(AnyStore, OverrideSharesUsageWithTheSameAlgorithm) {
  for (const Counting& limit : hourly()) {
    SCOPED_TRACE(to_string(limit(1).kind()));
    auto t = timeline({with_gold(limit(3), limit(10))});
    EXPECT_EQ(t.at(1000h).admits(20), 3);
    EXPECT_EQ(t.admits(20, gold()), 7);
    EXPECT_FALSE(t.ask());
  }
}

TEST_P(AnyStore, OverrideWithAnotherAlgorithmCountsApart) {
  auto t = timeline({with_gold(token_bucket(3, 1h), sliding_window(5, 1h))});
  EXPECT_EQ(t.admits(9), 3);
  EXPECT_EQ(t.admits(9, gold()), 5);
  EXPECT_EQ(t.ask(), too_fast());
  EXPECT_TRUE(t.reset());
  EXPECT_EQ(t.admits(9, gold()) + t.admits(9), 8);
}

TEST_P(AnyStore, OverrideInheritsItsLimitsOptions) {
  auto bucket = timeline({with_gold(token_bucket(1, 1s).burst(20), token_bucket(5, 1s))});
  EXPECT_EQ(bucket.admits(30, gold()), 20);
  EXPECT_EQ(bucket.ask(gold()), too_fast(200ms));
  auto slots = timeline({with_gold(concurrency(1).lease(1s), concurrency(2))});
  EXPECT_EQ(slots.admits(3, gold()), 2);
  EXPECT_EQ(slots.at(1s).admits(3, gold()), 2);
}

TEST_P(AnyStore, BucketRefillsAtTheRateThatLastChargedIt) {
  auto t = timeline({with_gold(token_bucket(1, 1s).burst(100), token_bucket(10, 1s))});
  EXPECT_EQ(t.ask(costing(100)), allowed());
  EXPECT_EQ(t.ask(gold()), too_fast(1s));
  EXPECT_EQ(t.at(5s).ask(gold()), allowed().leaving(4));
  EXPECT_EQ(t.at(6s).peek(), allowed().leaving(14));
}

TEST_P(AnyStore, TimeThatRunsBackwardsCreditsNothingTwice) {
  for (const Algorithm& algorithm : {token_bucket(1, 1s).burst(2), leaky_bucket(1, 1s).queue(1),
                                     fixed_window(2, 1s), sliding_window(2, 1s), sliding_counter(2, 1s)}) {
    auto t = timeline(algorithm);
    int admitted = 0;
    for (const Duration time : {10s, 9s, 10s, 9s, 10s}) admitted += t.at(time).admits(1);
    EXPECT_EQ(admitted, 2) << to_string(algorithm.kind());
  }
}

TEST_P(AnyStore, WallClockStepsNeitherGiveNorTakePermits) {
  for (const std::chrono::hours step : {-1h, 1h}) {
    for (const Algorithm& algorithm : {token_bucket(5, 1s), sliding_window(5, 1s), concurrency(5).lease(1s),
                                       fixed_window(5, 1s).align(Align::first_request), fixed_window(5, 1s)}) {
      SCOPED_TRACE(to_string(algorithm.kind()));
      auto t = timeline(algorithm);
      EXPECT_EQ(t.at(1000h).admits(9), 5);
      t.clock().step_wall_clock(step);
      EXPECT_EQ(t.admits(9), 0);
      t.clock().advance(1s);
      EXPECT_EQ(t.admits(9), 5);
    }
  }
}

TEST_P(AnyStore, WindowsOnTheClockFollowItsStep) {
  auto t = timeline(fixed_window(1, 1h));
  t.at(1000h).clock().step_wall_clock(45min);
  EXPECT_EQ(t.ask(), allowed().resetting_in(15min));
}

}  // namespace
}  // namespace weir::testing
