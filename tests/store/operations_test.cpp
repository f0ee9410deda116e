// Tickets, ids, and the operations other than acquire.

#include "store/suite.hpp"

namespace weir::testing {
namespace {

/// Each passes 100 at once, and frees none of them within a few seconds.
std::vector<Algorithm> hundreds() {
  return {token_bucket(100, 100h), leaky_bucket(100, 100h).queue(99),
          fixed_window(100, 1h),   fixed_window(100, 1h).align(Align::first_request),
          sliding_window(100, 1h), sliding_counter(100, 1h)};
}

TEST_P(AnyStore, PeekGivesTheVerdictAndChargesNothing) {
  auto t = timeline(sliding_counter(1, 1min));
  for (int turn = 0; turn < 3; ++turn) EXPECT_EQ(t.peek(), allowed().leaving(1));
  EXPECT_EQ(t.admits(2), 1);
  EXPECT_EQ(t.peek(), too_fast(2min));
}

TEST_P(AnyStore, SecondReleaseFreesNothing) {
  auto t = timeline(concurrency(2));
  const Ticket first = t.ask().ticket();
  EXPECT_EQ(t.ask(), allowed());
  EXPECT_TRUE(t.at(1s).release(first, {.outcome = Outcome::failed}));
  EXPECT_FALSE(t.release(first));
  EXPECT_FALSE(t.renew(first));
  EXPECT_EQ(t.admits(2), 1);
}

TEST_P(AnyStore, OnlyTheTicketItselfFreesASlot) {
  auto t = timeline(concurrency(1));
  const Ticket real = t.ask().ticket();
  for (const Ticket other : {Ticket{}, Ticket{real.low + 1, real.high}, Ticket{real.low, real.high + 1}}) {
    EXPECT_FALSE(t.release(other));
    EXPECT_FALSE(t.renew(other));
  }
  EXPECT_EQ(t.ask(), busy());
  EXPECT_TRUE(t.release(Ticket::parse(real.text())));
}

TEST_P(AnyStore, LeaseEndsUnlessRenewed) {
  auto t = timeline(concurrency(2).lease(10s));
  const Ticket dead = t.ask().ticket();
  const Ticket alive = t.ask().ticket();
  EXPECT_TRUE(t.at(9s).renew(alive));
  EXPECT_EQ(t.at(9999ms).ask(), busy());
  EXPECT_EQ(t.at(10s).admits(2), 1);
  EXPECT_FALSE(t.at(11s).renew(dead));
  EXPECT_FALSE(t.release(dead));
  EXPECT_EQ(t.at(19s - 1us).ask(), busy());
  EXPECT_EQ(t.at(19s).admits(2), 1);
}

TEST_P(AnyStore, HoldTakesThePlaceOfTheLease) {
  auto t = timeline(concurrency(1).lease(10s));
  EXPECT_EQ(t.ask({.hold = 1s}), allowed());
  const Ticket ticket = t.at(1s).ask({.hold = 1min}).ticket();
  EXPECT_TRUE(t.at(1min).renew(ticket));
  EXPECT_EQ(t.at(2min - 1us).ask(), busy());
  EXPECT_EQ(t.at(2min).ask(), allowed());
}

TEST_P(AnyStore, EachSlotHasItsOwnLease) {
  auto t = timeline({{"short", concurrency(1).lease(1s)}, {"long", concurrency(1).lease(1min)}});
  const Ticket ticket = t.ask().ticket();
  EXPECT_EQ(t.at(1s).ask(), busy().by("long"));
  EXPECT_FALSE(t.renew(ticket));
  EXPECT_TRUE(t.release(ticket));
  EXPECT_EQ(t.ask(), allowed());
}

TEST_P(AnyStore, LeaseBeginsAfterTheQueueDelay) {
  auto t = timeline({{"pace", leaky_bucket(1, 10s).queue(1)}, {"slots", concurrency(1).lease(15s)}});
  EXPECT_TRUE(t.release(t.ask().ticket()));
  EXPECT_EQ(t.ask(), allowed().after(10s));
  EXPECT_EQ(t.at(25s - 1us).ask(), busy());
  EXPECT_EQ(t.at(25s).ask(), allowed());
}

TEST_P(AnyStore, PermitKeepsItsSlotPastTheLease) {
  auto t = timeline(concurrency(1).lease(1s));
  Permit permit = t.engine().try_acquire({"p"});
  EXPECT_EQ(t.at(1h).ask(), busy());
  permit.release();
  EXPECT_EQ(t.ask(), allowed());
}

TEST_P(AnyStore, RealCostReplacesTheEstimate) {
  for (const Algorithm& algorithm : hundreds()) {
    SCOPED_TRACE(to_string(algorithm.kind()));
    for (const std::int64_t real : {0, 10, 60, 95}) {
      auto t = timeline(algorithm);
      const Ticket ticket = t.hold(60);
      EXPECT_EQ(t.ask(costing(60)), too_fast().leaving(40));
      EXPECT_TRUE(t.at(5s).settle(ticket, real));
      EXPECT_FALSE(t.settle(ticket, 1));
      EXPECT_EQ(t.ask(costing(100 - real)), allowed().leaving(0));
    }
  }
}

TEST_P(AnyStore, SettlingHigherRunsIntoDebt) {
  auto t = timeline(token_bucket(10, 1s));
  EXPECT_TRUE(t.settle(t.hold(5), 30));
  EXPECT_EQ(t.ask(), too_fast(2100ms).leaving(0));
}

TEST_P(AnyStore, SettlingHigherIsChargedNow) {
  auto t = timeline(sliding_window(100, 1min));
  const Ticket ticket = t.hold(10);
  EXPECT_TRUE(t.at(30s).settle(ticket, 50));
  EXPECT_EQ(t.at(1min).peek(), allowed().leaving(60).resetting_in(30s));
}

TEST_P(AnyStore, SettlingHigherTakesMoreWarmUpSteps) {
  auto t = timeline(warm_up(2, 1s).over(4s));
  EXPECT_TRUE(t.settle(t.hold(1), 3));
  EXPECT_EQ(t.ask(), too_fast(1375ms + 1125ms + 875ms));
}

TEST_P(AnyStore, SettlingLowerTakesBackWarmUpStepsNotYetWaitedOut) {
  auto t = timeline(warm_up(2, 1s).over(4s));
  EXPECT_TRUE(t.settle(t.hold(2), 1));
  EXPECT_EQ(t.ask(), too_fast(1375ms));
  const Ticket ticket = t.at(1375ms).hold(1);
  EXPECT_EQ(t.at(2500ms).ask(), allowed());
  EXPECT_TRUE(t.settle(ticket, 0));
  EXPECT_EQ(t.ask(), too_fast(875ms));
}

TEST_P(AnyStore, SettlingByNameLeavesOtherLimitsAlone) {
  auto t = timeline({{"calls", fixed_window(10, 1min)}, {"tokens", fixed_window(1000, 1min)}});
  const Ticket ticket = t.ask({.cost = 3, .costs = {{"tokens", 900}}, .hold = 1min}).ticket();
  EXPECT_TRUE(t.release(ticket, {.costs = {{"tokens", 100}}}));
  EXPECT_EQ(t.peek(), allowed().by("calls").leaving(7));
  EXPECT_EQ(t.peek({.costs = {{"tokens", 901}}}), too_fast().by("tokens").leaving(900));
}

TEST_P(AnyStore, EstimateStandsIfNeverSettled) {
  auto t = timeline(fixed_window(100, 1h));
  EXPECT_TRUE(t.release(t.hold(30)));
  const Ticket late = t.hold(30);
  EXPECT_FALSE(t.at(1min).settle(late, 0));
  EXPECT_EQ(t.peek(), allowed().leaving(40));
}

TEST_P(AnyStore, RefundNeverLandsInALaterWindowOrEntry) {
  for (const Algorithm& algorithm : {fixed_window(100, 1min), fixed_window(100, 2s).align(Align::first_request),
                                     sliding_window(100, 2s), sliding_counter(100, 1s)}) {
    auto t = timeline(algorithm);
    const Ticket ticket = t.at(59s).hold(80);
    EXPECT_EQ(t.at(61s).ask(costing(100)), allowed());
    EXPECT_TRUE(t.at(62s).settle(ticket, 0));
    EXPECT_EQ(t.ask(), too_fast()) << to_string(algorithm.kind());
  }
}

TEST_P(AnyStore, RefundOfAnEntryThatHasLeftSparesItsNeighbour) {
  auto t = timeline(sliding_window(100, 10s));
  const Ticket ticket = t.hold(60);
  EXPECT_EQ(t.at(5ms).ask(costing(40)), allowed());
  EXPECT_EQ(t.at(10s).ask(costing(60)), allowed());
  EXPECT_TRUE(t.settle(ticket, 0));
  EXPECT_EQ(t.ask(), too_fast(5ms));
}

TEST_P(AnyStore, RefundReachesASlidingCountersPreviousWindow) {
  auto t = timeline(sliding_counter(100, 1min));
  const Ticket ticket = t.at(59s).hold(80);
  EXPECT_EQ(t.at(90s).ask(costing(60)), allowed().leaving(0));
  EXPECT_TRUE(t.settle(ticket, 20));
  EXPECT_EQ(t.peek(), allowed().leaving(30));
}

TEST_P(AnyStore, BucketDoesNotRefundWhatHasRefilled) {
  auto t = timeline(token_bucket(1, 1s).burst(10));
  const Ticket ticket = t.hold(10);
  EXPECT_EQ(t.at(9s).ask(costing(9)), allowed());
  EXPECT_TRUE(t.settle(ticket, 0));
  EXPECT_EQ(t.admits(10), 1);
}

TEST_P(AnyStore, NothingIsRefundedAfterAReset) {
  for (const Algorithm& algorithm : hundreds()) {
    auto t = timeline(algorithm);
    const Ticket ticket = t.hold(60);
    EXPECT_TRUE(t.reset());
    EXPECT_EQ(t.ask(costing(100)), allowed());
    EXPECT_TRUE(t.settle(ticket, 0));
    EXPECT_EQ(t.ask(), too_fast()) << to_string(algorithm.kind());
  }
}

TEST_P(AnyStore, TicketFromBeforeAResetFreesNoNewSlot) {
  auto t = timeline(concurrency(1));
  const Ticket old = t.ask().ticket();
  EXPECT_TRUE(t.reset());
  EXPECT_EQ(t.ask(), allowed());
  t.release(old);
  EXPECT_EQ(t.ask(), busy());
}

TEST_P(AnyStore, RepeatedIdGetsTheFirstGrantForAMinute) {
  auto t = timeline({{"calls", fixed_window(3, 1h)}, {"slots", concurrency(9).lease(1h)}});
  const Ticket ticket = t.ask({.id = "x"}).ticket();
  EXPECT_EQ(t.admits(3), 2);
  const Decision again = t.at(1min - 1us).ask({.id = "x"});
  EXPECT_EQ(again, allowed().by("calls").leaving(2));
  EXPECT_EQ(again.ticket(), ticket);
  EXPECT_EQ(t.at(61s).ask({.id = "x"}), too_fast());
}

TEST_P(AnyStore, IdDoesNotLetADifferentRequestThroughFree) {
  auto t = timeline({{"a", fixed_window(10, 1h), {"user"}}});
  EXPECT_EQ(t.admits(3, {.attrs = {{"user", "a"}}, .id = "x"}), 3);
  EXPECT_EQ(t.ask({.attrs = {{"user", "a"}}, .cost = 5, .id = "x"}), allowed().leaving(4));
  EXPECT_EQ(t.ask({.attrs = {{"user", "a"}}, .id = "y"}), allowed().leaving(3));
  EXPECT_EQ(t.ask({.attrs = {{"user", "b"}}, .id = "x"}), allowed());
  EXPECT_EQ(t.peek(by_user("b")), allowed().leaving(9));
}

TEST_P(AnyStore, RefusalIsNotRememberedByItsId) {
  auto t = timeline(token_bucket(1, 1s));
  EXPECT_EQ(t.ask(), allowed());
  EXPECT_EQ(t.ask({.id = "x"}), too_fast(1s));
  EXPECT_EQ(t.at(1s).ask({.id = "x"}), allowed());
  EXPECT_EQ(t.ask(), too_fast(1s));
}

TEST_P(AnyStore, LateChargeBecomesDebt) {
  const std::vector<std::pair<Algorithm, Duration>> waits{{token_bucket(10, 1s), 2100ms},
                                                          {leaky_bucket(10, 1s), 3s},
                                                          {fixed_window(10, 1s), 1s},
                                                          {sliding_window(10, 1s), 1s},
                                                          {sliding_counter(10, 1s), 1700ms}};
  for (const auto& [algorithm, wait] : waits) {
    auto t = timeline(algorithm);
    t.charge(costing(30));
    EXPECT_EQ(t.ask(), too_fast(wait).leaving(0)) << to_string(algorithm.kind());
    EXPECT_EQ(t.at(wait).ask(), allowed());
  }
}

TEST_P(AnyStore, ChargeTakesNoSlotAndOnlyTheLimitsNamed) {
  auto t = timeline({{"slots", concurrency(3)}, {"calls", fixed_window(2, 1h)}, {"tokens", fixed_window(9, 1h)}});
  for (int turn = 0; turn < 4; ++turn) t.charge({.costs = {{"tokens", 1}}});
  t.charge({});
  EXPECT_EQ(t.ask({.costs = {{"tokens", 5}}}), too_fast().by("tokens").leaving(4));
  EXPECT_EQ(t.ask(), allowed().by("calls").leaving(0));
}

TEST_P(AnyStore, HugeDebtsDoNotWrapAround) {
  std::vector<Algorithm> algorithms = hundreds();
  algorithms.push_back(warm_up(1, 1h).over(24h));
  for (const Algorithm& algorithm : algorithms) {
    auto t = timeline(algorithm);
    for (int turn = 0; turn < 500; ++turn) {
      t.charge(costing(bounds::max_count));
      ASSERT_EQ(t.ask(), too_fast().leaving(0)) << to_string(algorithm.kind());
      ASSERT_GE(t.ask().retry_after(), 1h);
    }
  }
}

TEST_P(AnyStore, ResetForgetsBothWindowsOfASlidingCounter) {
  auto t = timeline(sliding_counter(1, 1min));
  EXPECT_EQ(t.admits(2), 1);
  EXPECT_TRUE(t.at(61s).reset());
  EXPECT_EQ(t.ask(), allowed());
}

TEST_P(AnyStore, ResettingAUserLeavesTheTotalAlone) {
  auto t = timeline({{"total", fixed_window(2, 1min)}, {"user", fixed_window(1, 1min), {"user"}}});
  EXPECT_EQ(t.admits(2, by_user("a")), 1);
  EXPECT_TRUE(t.reset({{"user", "a"}}));
  EXPECT_EQ(t.ask(by_user("a")), allowed());
  EXPECT_EQ(t.ask(by_user("b")), too_fast().by("total"));
  EXPECT_TRUE(t.reset());
  EXPECT_EQ(t.ask(by_user("b")), allowed());
  EXPECT_EQ(t.ask(by_user("a")), too_fast().by("user"));
}

TEST_P(AnyStore, ResetTouchesLimitsWhoseAttributesAreAllGivenOrTheOneNamed) {
  auto t = timeline({{"pair", fixed_window(1, 1h), {"user", "item"}}, {"user", fixed_window(1, 1min), {"user"}}});
  const Call call{.attrs = {{"user", "a"}, {"item", "b"}}};
  EXPECT_EQ(t.ask(call), allowed());
  EXPECT_FALSE(t.reset({{"item", "b"}}));
  EXPECT_TRUE(t.reset({{"user", "a"}}));
  EXPECT_EQ(t.ask(call), too_fast().by("pair"));
  EXPECT_TRUE(t.reset(call.attrs));
  EXPECT_EQ(t.ask(call), allowed());
  EXPECT_TRUE(t.reset(call.attrs, "pair"));
  EXPECT_EQ(t.ask(call), too_fast().by("user"));
}

TEST_P(AnyStore, PauseRefusesItsKeysForATimeAndChargesNothing) {
  auto t = timeline({{"total", fixed_window(9, 1h)}, {"user", fixed_window(2, 1h), {"user"}}});
  EXPECT_TRUE(t.pause(10s, {{"user", "a"}}));
  EXPECT_EQ(t.at(4s).ask(by_user("a")), paused(6s).by("user"));
  EXPECT_EQ(t.peek(by_user("a")), paused(6s));
  EXPECT_EQ(t.ask(by_user("b")), allowed());
  EXPECT_EQ(t.at(10s).admits(3, by_user("a")), 2);
  EXPECT_TRUE(t.pause(1s));
  EXPECT_EQ(t.ask(by_user("c")), paused(1s).by("total"));
}

TEST_P(AnyStore, LongerPauseStandsUntilAReset) {
  auto t = timeline(concurrency(1));
  EXPECT_TRUE(t.pause(1min));
  EXPECT_TRUE(t.pause(1s));
  EXPECT_EQ(t.ask(), paused(1min));
  EXPECT_TRUE(t.reset());
  EXPECT_EQ(t.ask(), allowed());
}

TEST_P(AnyStore, PausedAnswerWaitsForTheRateToo) {
  auto t = timeline(token_bucket(1, 1min));
  EXPECT_EQ(t.ask(), allowed());
  EXPECT_TRUE(t.pause(1s));
  EXPECT_EQ(t.ask(), paused(1min));
}

}  // namespace
}  // namespace weir::testing
