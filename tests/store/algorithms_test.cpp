// Each algorithm on its own.

#include "store/suite.hpp"

namespace weir::testing {
namespace {

using std::chrono::days;
using std::chrono::months;
using std::chrono::weeks;

/// Early 2027, where a double no longer holds a time exactly.
constexpr Duration lately = 1'798'900'000s;
constexpr std::int64_t trillion = 1'000'000'000'000;

TEST_P(AnyStore, TokenBucketGivesItsBurstThenRefillsEvenly) {
  auto t = timeline(token_bucket(2, 1s));
  EXPECT_EQ(t.admits(10), 2);
  EXPECT_EQ(t.ask(), too_fast(500ms).by("a").leaving(0).resetting_in(1s));
  EXPECT_EQ(t.at(499ms).ask(), too_fast(1ms));
  EXPECT_EQ(t.at(500ms).admits(2), 1);
  EXPECT_EQ(t.at(1min).admits(5), 2);
}

TEST_P(AnyStore, TokenBucketIsExactAtThreeASecond) {
  auto t = timeline(token_bucket(3, 1s));
  EXPECT_EQ(t.at(lately).admits(4), 3);
  EXPECT_EQ(t.ask(), too_fast(333'334us));
  EXPECT_EQ(t.at(lately + 1s).admits(4), 3);
  EXPECT_EQ(t.at(lately + 2s).admits(1000, costing(3), 1s), 1000);
}

TEST_P(AnyStore, TokenBucketKeepsFractionsOfAToken) {
  auto t = timeline(token_bucket(10, 30s));
  EXPECT_EQ(t.admits(12, {}, 1s), 12);
  EXPECT_EQ(t.at(12s).ask(), allowed().leaving(1));
}

TEST_P(AnyStore, FastTokenBucketSurvivesALongIdleSpell) {
  auto t = timeline(token_bucket(1'000'000, 1s));
  EXPECT_EQ(t.ask(), allowed());
  EXPECT_EQ(t.at(12h).ask(), allowed().leaving(999'999));
}

TEST_P(AnyStore, TokenBucketMetersGigabytesToTheByte) {
  auto t = timeline(token_bucket(3'000'000'000, 1s).burst(6'000'000'000));
  EXPECT_EQ(t.at(lately).ask(costing(6'000'000'000)), allowed());
  EXPECT_EQ(t.at(lately + 1us).ask(costing(3001)), too_fast(1us).leaving(3000));
  EXPECT_EQ(t.ask(costing(3000)), allowed().leaving(0));
}

TEST_P(AnyStore, SlowTokenBucketStartsFull) {
  auto t = timeline(token_bucket(1, 10'000s));
  EXPECT_EQ(t.at(100s).ask(), allowed());
  EXPECT_EQ(t.at(103s).ask(), too_fast(9997s));
}

TEST_P(AnyStore, TokenBucketMayTakeTenYearsToRefill) {
  auto t = timeline(token_bucket(1, days{365}).burst(10));
  EXPECT_EQ(t.at(lately).ask(costing(10)), allowed().resetting_in(days{3650}));
  EXPECT_EQ(t.at(lately + days{3650} - 1us).ask(costing(10)), too_fast(1us).leaving(9));
  EXPECT_THROW(timeline(token_bucket(1, days{365}).burst(11)), InvalidRule);
}

TEST_P(AnyStore, LeakyBucketSpacesItsQueue) {
  auto t = timeline(leaky_bucket(5, 1s).queue(3));
  for (const Duration delay : {0ms, 200ms, 400ms, 600ms}) EXPECT_EQ(t.ask(), allowed().after(delay));
  EXPECT_EQ(t.ask(), too_fast(200ms));
  EXPECT_EQ(t.at(250ms).ask(), allowed().after(550ms));
  EXPECT_EQ(t.ask(costing(5)), never());
}

TEST_P(AnyStore, LeakyBucketPacesWithinAMillisecond) {
  EXPECT_EQ(timeline(leaky_bucket(5000, 1s)).admits(2000, {}, 100us), 1000);
}

TEST_P(AnyStore, TryAcquireNeverJoinsALeakyBucketsQueue) {
  auto t = timeline(leaky_bucket(5, 1s).queue(3));
  EXPECT_EQ(t.engine().try_acquire({"p"}), allowed().after(0s));
  EXPECT_EQ(t.engine().try_acquire({"p"}), too_fast(200ms));
  EXPECT_EQ(t.ask(), allowed().after(200ms));
}

TEST_P(AnyStore, FixedWindowEndsOnTheClock) {
  auto t = timeline(fixed_window(10, 1min));
  EXPECT_EQ(t.at(59s).admits(11), 10);
  EXPECT_EQ(t.ask(), too_fast(1s).resetting_in(1s));
  EXPECT_EQ(t.at(60s).admits(11), 10);
}

TEST_P(AnyStore, FixedWindowCanBeginAtTheFirstRequest) {
  auto t = timeline(fixed_window(10, 5s).align(Align::first_request));
  EXPECT_EQ(t.at(3s).admits(20), 10);
  EXPECT_EQ(t.ask(), too_fast(5s));
  EXPECT_EQ(t.at(8s).admits(20), 10);
}

TEST_P(AnyStore, FixedWindowDoesNotCountARefusedCost) {
  auto t = timeline(fixed_window(10, 1min));
  EXPECT_EQ(t.ask(costing(8)), allowed());
  EXPECT_EQ(t.ask(costing(5)), too_fast(1min).leaving(2));
  EXPECT_EQ(t.ask(costing(2)), allowed());
}

TEST_P(AnyStore, FixedWindowMayLastAYear) {
  auto t = timeline(fixed_window(5, days{365}).align(Align::first_request));
  EXPECT_EQ(t.at(lately).admits(6), 5);
  EXPECT_EQ(t.at(lately + days{30}).ask(), too_fast(days{335}));
}

TEST_P(AnyStore, WeeksBeginOnMonday) {
  auto t = timeline(fixed_window(1, weeks{1}));
  EXPECT_EQ(t.on(2027y / 1 / 6).ask(), allowed());  // a Wednesday
  EXPECT_EQ(t.on(2027y / 1 / 10, 23h).ask(), too_fast(1h));
  EXPECT_EQ(t.on(2027y / 1 / 11).ask(), allowed().resetting_in(days{7}));
}

TEST_P(AnyStore, SevenDaysAreCountedFromTheEpoch) {
  EXPECT_EQ(timeline(fixed_window(1, days{7})).on(2027y / 1 / 6).ask(), allowed().resetting_in(days{1}));
}

TEST_P(AnyStore, MonthsFollowTheCalendar) {
  auto t = timeline(fixed_window(1, months{1}));
  EXPECT_EQ(t.on(2027y / 2 / 1).ask(), allowed().resetting_in(days{28}));
  EXPECT_EQ(t.on(2027y / 12 / 31, 23h).ask(), allowed().resetting_in(1h));
  EXPECT_EQ(t.on(2028y / 2 / 1).ask(), allowed());
  EXPECT_EQ(t.on(2028y / 2 / 29).ask(), too_fast(days{1}));
  EXPECT_EQ(t.on(2028y / 3 / 1).ask(), allowed().resetting_in(days{31}));
}

TEST_P(AnyStore, DaysBeginInTheirTimeZone) {
  struct EightHoursEast : TimeZone {
    [[nodiscard]] std::chrono::seconds offset_at(std::chrono::sys_seconds /*time*/) const override { return 8h; }
    [[nodiscard]] std::chrono::sys_seconds start_of(std::chrono::local_days date) const override {
      return std::chrono::sys_days{date.time_since_epoch()} - 8h;
    }
  };
  auto t = timeline(fixed_window(1, days{1}).timezone(std::make_shared<EightHoursEast>()));
  EXPECT_EQ(t.on(2027y / 1 / 6, 15h).ask(), allowed().resetting_in(1h));
  EXPECT_EQ(t.on(2027y / 1 / 6, 16h).ask(), allowed());
  EXPECT_EQ(t.on(2027y / 1 / 7).ask(), too_fast(16h));
}

TEST_P(AnyStore, SlidingWindowCountsEachCallOfOneInstant) {
  EXPECT_EQ(timeline(sliding_window(10, 1min)).at(1'749'016'198'763ms).admits(15), 10);
}

TEST_P(AnyStore, SlidingWindowFreesItsOldestEntryFirst) {
  auto t = timeline(sliding_window(2, 1min));
  EXPECT_EQ(t.admits(2, {}, 10s), 2);
  EXPECT_EQ(t.at(20s).ask(), too_fast(40s).resetting_in(50s));
  EXPECT_EQ(t.ask(costing(2)), too_fast(50s));
  EXPECT_EQ(t.at(1min - 1us).ask(), too_fast(1us));
  EXPECT_EQ(t.at(1min).ask(), allowed());
  EXPECT_EQ(t.ask(), too_fast(10s));
}

TEST_P(AnyStore, SlidingWindowHoldsAQuotaAcrossAnyMinute) {
  auto t = timeline(sliding_window(600, 1min));
  EXPECT_EQ(t.ask(), allowed());
  EXPECT_EQ(t.at(59'900ms).admits(600), 599);
  EXPECT_EQ(t.at(1min).admits(600), 1);
}

TEST_P(AnyStore, MarginLengthensASlidingWindow) {
  auto t = timeline(sliding_window(1, 1min).margin(500ms));
  EXPECT_EQ(t.ask(), allowed());
  EXPECT_EQ(t.at(1min).ask(), too_fast(500ms));
  EXPECT_EQ(t.at(60'500ms).ask(), allowed());
}

TEST_P(AnyStore, SlidingWindowIsExactUpToTenThousandEntries) {
  auto t = timeline(sliding_window(10'000, 1min));
  ASSERT_EQ(t.admits(10'000, {}, 1ms), 10'000);
  for (int freed = 1; freed < 10'000; freed += 37) {
    ASSERT_EQ(t.at(1min + (freed - 1) * 1ms).peek(), allowed().leaving(freed));
  }
}

TEST_P(AnyStore, MergedEntriesLeaveALittleLateAndNeverEarly) {
  constexpr int calls = 25'000;
  constexpr int in_a_thousandth = 60;
  auto t = timeline(sliding_window(calls, 1min));
  ASSERT_EQ(t.admits(calls, {}, 1ms), calls);
  for (int due = 0; due <= calls; due += 37) {
    const std::int64_t freed = t.at(1min + due * 1ms - 1us).peek().remaining();
    ASSERT_LE(freed, due);
    ASSERT_GE(freed, due - in_a_thousandth);
  }
}

TEST_P(AnyStore, SlidingCounterWeighsTheWindowBefore) {
  auto t = timeline(sliding_counter(100, 1min));
  EXPECT_EQ(t.admits(101), 100);
  EXPECT_EQ(t.ask(), too_fast(60'600ms).resetting_in(2min));
  EXPECT_EQ(t.at(75s).admits(30), 25);
  EXPECT_EQ(t.at(3min).admits(101), 100);
}

/// Calls as early as it can, and expects these gaps after each call.
void expect_spacing(Timeline& t, std::initializer_list<Duration> gaps) {
  for (const Duration gap : gaps) {
    ASSERT_EQ(t.ask(), allowed().leaving(0));
    ASSERT_EQ(t.ask(), too_fast(gap));
    t.clock().advance(gap);
  }
}

TEST_P(AnyStore, WarmUpSpeedsUpAndCoolsWhenIdle) {
  auto t = timeline(warm_up(2, 1s).over(4s));
  expect_spacing(t, {1375ms, 1125ms, 875ms, 625ms, 500ms, 500ms, 500ms, 500ms});
  expect_spacing(t.at(20s), {1375ms, 1125ms});
}

TEST_P(AnyStore, WarmUpFollowsGuavasCurve) {
  auto t = timeline(warm_up(4, 1s).over(4s));
  expect_spacing(
      t, {718'750us, 656'250us, 593'750us, 531'250us, 468'750us, 406'250us, 343'750us, 281'250us, 250ms, 250ms});
}

TEST_P(AnyStore, WarmUpStaysWarmThroughThreeIdleSteps) {
  auto t = timeline(warm_up(2, 1s).over(4s));
  expect_spacing(t, {1375ms, 1125ms});
  t.clock().advance(1500ms);
  expect_spacing(t, {875ms});
  t.clock().advance(2s);  // the last half second cools it by one step
  expect_spacing(t, {875ms, 625ms});
}

TEST_P(AnyStore, WarmUpTakesAStepForEachUnitOfCost) {
  auto t = timeline(warm_up(2, 1s).over(4s));
  EXPECT_EQ(t.ask(costing(3)), never());
  EXPECT_EQ(t.peek(), allowed().leaving(2));
  EXPECT_EQ(t.ask(costing(2)), allowed());
  EXPECT_EQ(t.ask(), too_fast(1375ms + 1125ms));
}

TEST_P(AnyStore, WarmUpRoundsEachStepUp) {
  auto t = timeline(warm_up(trillion, 1s).over(1s));
  EXPECT_EQ(t.ask(costing(trillion)), allowed());
  EXPECT_EQ(t.ask(), too_fast(Duration{trillion}));
}

TEST_P(AnyStore, SteadyCallerEndsUpNeverRefusedByWarmUp) {
  auto t = timeline(warm_up(10, 1s).over(500ms));
  EXPECT_LT(t.admits(50, {}, 120ms), 50);
  EXPECT_EQ(t.at(6s).admits(50, {}, 120ms), 50);
}

TEST_P(AnyStore, WarmUpNeedsTimeToWarmOver) {
  EXPECT_THROW(timeline(warm_up(10, 1s).over(0s)), InvalidRule);
  EXPECT_THROW(timeline(warm_up(10, 1s)), InvalidRule);
}

TEST_P(AnyStore, ConcurrencyTakesOneSlotWhateverTheCost) {
  auto t = timeline(concurrency(2));
  EXPECT_EQ(t.ask(costing(50)), allowed().leaving(1).resetting_in(0s));
  EXPECT_EQ(t.admits(2), 1);
  EXPECT_EQ(t.at(30s - 1us).ask(), busy().by("a").leaving(0));
  EXPECT_EQ(t.at(30s).admits(3), 2);
}

TEST_P(AnyStore, LargestCountsAreExactOverTheShortestAndLongestPeriods) {
  for (const Duration period : {Duration{1ms}, Duration{days{366}}}) {
    for (const Algorithm& algorithm :
         {token_bucket(trillion, period), leaky_bucket(trillion, period).queue(trillion - 1),
          fixed_window(trillion, period), sliding_window(trillion, period), sliding_counter(trillion, period)}) {
      SCOPED_TRACE(to_string(algorithm.kind()));
      const Duration whole = algorithm.kind() == Algorithm::Kind::sliding_counter ? 2 * period : period;
      const Duration start = lately / period * period;
      auto t = timeline(algorithm);
      EXPECT_EQ(t.at(start).ask(costing(trillion - 1)), allowed().leaving(1));
      EXPECT_EQ(t.admits(2), 1);
      EXPECT_EQ(t.ask(costing(trillion)), too_fast(whole));
      EXPECT_EQ(t.at(start + whole - 1us).ask(costing(trillion)), too_fast(1us));
      EXPECT_EQ(t.at(start + whole).ask(costing(trillion)), allowed().leaving(0));
    }
  }
}

TEST_P(AnyStore, NumbersOutOfRangeAreErrors) {
  EXPECT_THROW(timeline(token_bucket(trillion + 1, 1s)), InvalidRule);
  EXPECT_THROW(timeline(token_bucket(-1, 1s)), InvalidRule);
  EXPECT_THROW(timeline(fixed_window(1, 999us)), InvalidRule);
  EXPECT_THROW(timeline(sliding_window(1, days{367})), InvalidRule);
  EXPECT_THROW(timeline(sliding_window(1, months{1})), InvalidRule);
  EXPECT_THROW(timeline({{"a", leaky_bucket(5, 1s).queue(1)}, {"b", sliding_window(5, 1s)}}), InvalidRule);
}

}  // namespace
}  // namespace weir::testing
