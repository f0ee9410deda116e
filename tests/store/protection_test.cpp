// Reserves, and the outcomes that a store carries to a breaker or an adaptive limit.

#include "store/suite.hpp"

namespace weir::testing {
namespace {

Call urgent() { return {.priority = Priority::high}; }
Call bulk() { return {.priority = Priority::low}; }

Policy with_breaker(std::vector<Limit> limits) {
  return {.name = "p", .limits = std::move(limits), .breaker = Breaker{.min_calls = 2, .slow_call = 1s}};
}

void fail_twice(Timeline& t) {
  for (int call = 0; call < 2; ++call) ASSERT_TRUE(t.release(t.ask().ticket(), {.outcome = Outcome::failed}));
}

TEST_P(AnyStore, ReserveKeepsLowerPrioritiesOutOfItsPart) {
  for (const Algorithm& algorithm : {token_bucket(10, 1h), leaky_bucket(1, 1h).queue(9), fixed_window(10, 1h),
                                     sliding_window(10, 1h), sliding_counter(10, 1h), concurrency(10)}) {
    SCOPED_TRACE(to_string(algorithm.kind()));
    auto t = timeline({{.name = "a", .algorithm = algorithm, .reserve = {percent(20), percent(25)}}});
    EXPECT_EQ(t.at(1000h).ask(bulk()), allowed().leaving(4));
    EXPECT_EQ(t.admits(20, bulk()), 4);
    EXPECT_EQ(t.admits(20), 3);
    EXPECT_EQ(t.admits(20, urgent()), 2);
    EXPECT_TRUE(t.reset());
    EXPECT_EQ(t.admits(20, urgent()), 10);
  }
}

TEST_P(AnyStore, ReserveLeavesTheRateWholeAndTheRetryExact) {
  auto t = timeline({{.name = "a", .algorithm = token_bucket(10, 1s), .reserve = {percent(20)}}});
  EXPECT_EQ(t.at(1000h).ask(costing(9)), never());
  EXPECT_EQ(t.admits(20, urgent()), 10);
  EXPECT_EQ(t.ask(), too_fast(300ms));
  EXPECT_FALSE(t.at(1000h + 300ms - 1us).ask());
  EXPECT_EQ(t.at(1000h + 300ms).admits(20, {}, 100ms), 20);
  EXPECT_TRUE(t.pause(1s));
  EXPECT_EQ(t.ask(bulk()).reason(), Reason::paused);
  EXPECT_EQ(t.ask(urgent()).reason(), Reason::paused);
}

TEST_P(AnyStore, OpenBreakerChargesNothingAndOneProbeClosesIt) {
  auto t = timeline_of(with_breaker({{"a", fixed_window(10, 1h)}}));
  fail_twice(t.at(1000h));
  EXPECT_EQ(t.at(1000h + 1s).ask(), Expected(Reason::breaker_open, 4s));
  EXPECT_EQ(t.at(1000h + 5s).peek(), allowed().leaving(8));
  const Decision probe = t.ask();
  EXPECT_EQ(probe, allowed().leaving(7));
  EXPECT_EQ(t.ask().reason(), Reason::breaker_open);
  EXPECT_TRUE(t.release(probe.ticket()));
  EXPECT_EQ(t.admits(3), 3);
}

TEST_P(AnyStore, ProbeThatALimitRefusesIsNotSpent) {
  auto t = timeline_of(with_breaker({{"a", fixed_window(3, 1h)}}));
  fail_twice(t.at(1000h));
  EXPECT_EQ(t.at(1000h + 5s).ask(costing(2)).reason(), Reason::rate);
  EXPECT_EQ(t.ask(), allowed());
}

TEST_P(AnyStore, BreakerAloneGivesTicketsAndTimesTheCalls) {
  auto t = timeline_of(with_breaker({}));
  EXPECT_EQ(t.engine().lease_of({"p"}), 30s);
  const Ticket lapsed = t.at(1000h).ask().ticket();
  EXPECT_FALSE(t.at(1000h + 30s).release(lapsed, {.outcome = Outcome::failed}));
  const Ticket quick = t.ask().ticket();
  Permit slow = t.engine().try_acquire({"p"});
  EXPECT_TRUE(t.at(1000h + 31s).release(quick, {.latency = 1ms}));
  EXPECT_TRUE(t.peek());
  slow.release();
  EXPECT_EQ(t.ask().reason(), Reason::breaker_open);
}

TEST_P(AnyStore, BreakerOutlastsAReload) {
  auto t = timeline_of(with_breaker({{"a", fixed_window(10, 1h)}}));
  fail_twice(t.at(1000h));
  t.change_to(fixed_window(20, 1h));
  EXPECT_EQ(t.ask(), Expected(Reason::breaker_open, 5s));
  EXPECT_EQ(t.engine().stats().policies[0].breaker_openings, 1);
}

TEST_P(AnyStore, AdaptiveRateFollowsTheLoadAndKeepsWhatWasUsed) {
  ManualClock clock{Time{1000h}};
  Load load{.cpu = 0.9};
  const Limit limit{.name = "a", .algorithm = fixed_window(100, 1h), .adaptive = Adaptive{.floor = 10}};
  Engine engine({{"p", {limit}}}, GetParam().make(clock), {.load = [&] { return [&] { return load; }; }});
  EXPECT_EQ(engine.decide({.policy = "p", .cost = 70}), allowed().leaving(30));
  clock.advance(10s);
  EXPECT_EQ(engine.decide({"p"}), allowed().leaving(9));
  engine.reload({{"p", {limit}}});
  clock.advance(10s);
  EXPECT_FALSE(engine.decide({"p"}));
  EXPECT_EQ(engine.stats().policies[0].limits[0].adaptive_count, 64);
  load = {};
  clock.advance(5min);
  EXPECT_EQ(engine.decide({"p"}), allowed().leaving(28));
}

TEST_P(AnyStore, AdaptiveSlotsAreHeldToTheirPresentCount) {
  auto t = timeline({{.name = "a", .algorithm = concurrency(40), .adaptive = Adaptive{.floor = 2}}});
  Duration time = 1000h;
  for (int round = 0; round < 16; ++round) {
    const auto count = t.at(time).engine().stats().policies[0].limits[0].adaptive_count;
    std::vector<Ticket> tickets;
    for (Decision answer; (answer = t.ask());) tickets.push_back(answer.ticket());
    ASSERT_EQ(tickets.size(), count);
    t.at(time += round < 10 ? 10ms : 1s);
    for (const Ticket ticket : tickets) t.release(ticket);
  }
  EXPECT_LT(t.engine().stats().policies[0].limits[0].adaptive_count, 40);
}

}  // namespace
}  // namespace weir::testing
