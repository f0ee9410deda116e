#include <gtest/gtest.h>

#include <algorithm>
#include <coroutine>
#include <future>
#include <string>
#include <thread>
#include <vector>

#include "library/manual_scheduler.hpp"

namespace weir {
namespace {

using namespace std::chrono_literals;
using Call = testing::ManualScheduler::Call;

struct Waiting : ::testing::Test {
  Engine& engine_of(std::vector<Limit> limits, EngineOptions options = {}) {
    return engine.emplace(std::vector<Policy>{{"p", std::move(limits)}}, MemoryStore({.clock = &clock}),
                          std::move(options));
  }
  Limiter& limiter_of(const Algorithm& algorithm) { return limiter.emplace(algorithm, clock); }
  Call& wait_as(std::string_view user) { return loop.start(engine->async_acquire({"p", {{"user", user}}})); }

  ManualClock clock;
  std::optional<Engine> engine;
  std::optional<Limiter> limiter;
  testing::ManualScheduler loop{clock};
};

TEST_F(Waiting, AHundredAreServedInOrderAndNobodyPolls) {
  limiter_of(token_bucket(5, 1s));
  std::vector<Call*> calls(100);
  for (Call*& call : calls) call = &loop.start(limiter->async_acquire());
  loop.advance(20s, 10ms);
  EXPECT_EQ(loop.ended, calls);
  EXPECT_EQ(calls[5]->ended_at, 200ms);
  EXPECT_EQ(calls.back()->ended_at, 19s);
  EXPECT_LE(loop.tasks_run, 2 * calls.size());
}

TEST_F(Waiting, ALoginCodeDoesNotWaitBehindABatch) {
  for (const Reserve reserve : {Reserve{}, Reserve{.high = percent(5)}}) {
    testing::ManualScheduler own_loop{clock};
    engine_of({{.name = "quota", .algorithm = token_bucket(600, 1min), .reserve = reserve}});
    for (int message = 0; message < 20'000; ++message)
      own_loop.start(engine->async_acquire({.policy = "p", .priority = Priority::low}));
    const Call& code = own_loop.start(engine->async_acquire({.policy = "p", .priority = Priority::high}));
    EXPECT_EQ(code.granted(), reserve.high > Portion{});
    own_loop.advance(100ms);
    EXPECT_TRUE(code.granted());
    EXPECT_GT(engine->waiters(), 19'000);
  }
}

TEST_F(Waiting, AFullRoomShedsTheLatestOfTheLowestPriority) {
  engine_of({{"a", token_bucket(1, 1s)}}, {.max_waiters = 3}).try_acquire({"p"});
  const auto wait_at = [&](Priority priority) {
    return &loop.start(engine->async_acquire({.policy = "p", .priority = priority}));
  };
  Call* first_low = wait_at(Priority::low);
  Call* second_low = wait_at(Priority::low);
  Call* normal = wait_at(Priority::normal);
  Call* third_low = wait_at(Priority::low);
  Call* high = wait_at(Priority::high);
  loop.advance(3s, 1s);
  EXPECT_EQ(loop.ended, (std::vector{third_low, second_low, high, normal, first_low}));
  EXPECT_EQ(second_low->permit->reason(), Reason::overload);
  EXPECT_TRUE(first_low->granted());
}

TEST_F(Waiting, AWaiterGoesWhenALimitsHoursEnd) {
  engine_of({{.name = "a", .algorithm = concurrency(1), .during = Schedule("00:00-00:10")}});
  const Permit holder = engine->try_acquire({"p"});
  const Call& waiter = wait_as("ann");
  loop.advance(1h, 1min);
  EXPECT_EQ(waiter.ended_at, 10min);
}

TEST_F(Waiting, TheRetryTimeOfATryCountsTheQueue) {
  for (const Algorithm& algorithm : {token_bucket(3, 1s), fixed_window(3, 1s), sliding_window(3, 1s)}) {
    for (int waiters = 4; waiters < 12; ++waiters) {
      limiter_of(algorithm);
      for (int index = 0; index < waiters; ++index) loop.start(limiter->async_acquire());
      const Duration retry = limiter->try_acquire().retry_after();
      loop.advance(retry - 1us, 20ms);
      ASSERT_FALSE(limiter->try_acquire());
      loop.advance(1us);
      ASSERT_TRUE(limiter->try_acquire()) << to_string(algorithm.kind()) << waiters;
    }
  }
}

TEST_F(Waiting, ATryDoesNotTakeWhatAWaiterIsOwed) {
  limiter_of(token_bucket(1, 10s));
  ASSERT_TRUE(limiter->try_acquire());
  const Call& waiter = loop.start(limiter->async_acquire());
  clock.advance(10s);  // it is due, but has not run yet
  EXPECT_EQ(limiter->try_acquire().reason(), Reason::rate);
  EXPECT_FALSE(limiter->reserve());
  loop.run();
  EXPECT_TRUE(waiter.granted());
}

TEST_F(Waiting, ALargeCostIsNotStarvedBySmallOnes) {
  limiter_of(token_bucket(10, 1s));
  ASSERT_TRUE(limiter->try_acquire(10));
  const Call& large = loop.start(limiter->async_acquire(10));
  for (int step = 0; step < 10; ++step) {
    EXPECT_FALSE(limiter->try_acquire());
    loop.start(limiter->async_acquire());
    loop.advance(100ms);
  }
  EXPECT_TRUE(large.granted());
  EXPECT_EQ(loop.ended.size(), 1);
  loop.advance(1s, 100ms);
}

TEST_F(Waiting, ADeadlineThatCannotBeMetFailsAtOnce) {
  for (const Algorithm& algorithm :
       {token_bucket(1, 1s), fixed_window(1, 1s), sliding_window(1, 1s), leaky_bucket(1, 1s).queue(9)}) {
    SCOPED_TRACE(to_string(algorithm.kind()));
    limiter_of(algorithm);
    for (int index = 0; index < 3; ++index) loop.start(limiter->async_acquire());
    const Call& hopeless = loop.start(limiter->async_acquire(2999ms));
    ASSERT_FALSE(hopeless.waiting());
    EXPECT_EQ(hopeless.permit->reason(), Reason::rate);
    const Call& just_in_time = loop.start(limiter->async_acquire(3s));
    loop.advance(3s, 1s);
    EXPECT_TRUE(just_in_time.granted());
  }
}

TEST_F(Waiting, ALeakyBucketsDelayIsSatOut) {
  limiter_of(leaky_bucket(5, 1s).queue(1));
  for (int index = 0; index < 4; ++index) loop.start(limiter->async_acquire());
  loop.advance(1s, 1ms);
  ASSERT_EQ(loop.ended.size(), 4);
  for (int index = 0; index < 4; ++index) {
    EXPECT_EQ(loop.ended[index]->ended_at, index * 200ms);
    EXPECT_EQ(loop.ended[index]->permit->delay(), 0ms);
  }
}

TEST_F(Waiting, OneTenantNeverBlocksAnother) {
  engine_of({{"user", token_bucket(1, 1h), {"user"}}, {"total", token_bucket(1, 1s)}});
  ASSERT_TRUE(wait_as("a").granted());
  const Call& stuck = wait_as("a");
  const Call& other = wait_as("b");
  loop.advance(1s);
  EXPECT_TRUE(other.granted());
  loop.advance(1s);
  EXPECT_TRUE(engine->try_acquire({"p", {{"user", "c"}}}));
  EXPECT_TRUE(stuck.waiting());
}

TEST_F(Waiting, AWaiterKeepsItsPlaceWhenItComesToLackAnotherLimit) {
  engine_of({{"user", token_bucket(1, 2500ms), {"user"}}, {"total", token_bucket(1, 1s)}});
  const std::vector<Call*> calls{&wait_as("a"), &wait_as("a"), &wait_as("b"), &wait_as("c"), &wait_as("d")};
  loop.advance(4s, 100ms);
  EXPECT_EQ(loop.ended, (std::vector{calls[0], calls[2], calls[3], calls[1], calls[4]}));
}

TEST_F(Waiting, AWaiterForTwoKeysIsNotStarvedByTriesOnEach) {
  engine_of({{"user", token_bucket(1, 1s), {"user"}}, {"item", token_bucket(1, 1s), {"item"}}});
  const auto try_for = [&](const std::string& user, const std::string& item) {
    engine->try_acquire({"p", {{"user", user}, {"item", item}}});
  };
  try_for("u", "other");
  loop.advance(500ms);
  try_for("other", "i");
  const Call& both = loop.start(engine->async_acquire({"p", {{"user", "u"}, {"item", "i"}}}));
  for (int step = 0; step < 6; ++step) {
    loop.advance(500ms);
    try_for("u", std::to_string(step));
    try_for(std::to_string(step), "i");
  }
  EXPECT_TRUE(both.granted());
  EXPECT_EQ(engine->waiters(), 0);
}

TEST_F(Waiting, APlaceThatIsKeptHoldsUpOnlyWhatItNeeds) {
  engine_of({{"user", token_bucket(1, 10s), {"user"}}, {"total", token_bucket(1, 1s).burst(2)}});
  const auto spend = [&](LimitCost cost) {
    engine->charge({.policy = "p", .attrs = {{"user", "a"}}, .costs = {cost}});
  };
  spend({"user", 1});
  const Call& keeper = wait_as("a");
  loop.advance(9500ms, 100ms);
  spend({"total", 2});
  loop.advance(500ms, 100ms);
  spend({"user", 1});  // sends it back from the total's line, in which it keeps its place
  const Call& behind = wait_as("b");
  loop.advance(11s, 100ms);
  EXPECT_EQ(behind.ended_at, 11500ms);
  EXPECT_EQ(keeper.ended_at, 20s);
}

TEST_F(Waiting, WaitersWhoComeToLackTheirOwnLimitLeaveTheSharedLine) {
  engine_of({{"user", token_bucket(1, 1h), {"user"}}, {"total", token_bucket(1, 1s)}});
  for (const char* user : {"first", "a", "a", "a"}) wait_as(user);
  const Call& other = wait_as("b");
  loop.advance(2s, 100ms);
  EXPECT_TRUE(other.granted());
}

TEST_F(Waiting, NewRulesReachEveryWaiterAndKeepALongLineInOrder) {
  const std::vector<Limit> limits{{"a", token_bucket(1, 1s)}};
  engine_of(limits);
  std::vector<Call*> calls(300);
  for (int index = 0; index < 300; ++index) calls[index] = &loop.start(engine->async_acquire({"p"}, index * 1s));
  const Call& exempted = wait_as("vip");
  engine->reload({{"p", limits, {{{"user", {"vip"}}}}}});
  loop.run();
  EXPECT_TRUE(exempted.granted());
  loop.advance(300s, 1s);
  for (int index = 0; index < 300; ++index) ASSERT_EQ(calls[index]->ended_at, index * 1s);
  EXPECT_TRUE(std::ranges::all_of(calls, &Call::granted));
}

TEST_F(Waiting, ADeadlineMayBeATimeOnTheManualClock) {
  limiter_of(token_bucket(1, 1s)).acquire();
  EXPECT_FALSE(loop.start(limiter->async_acquire(clock.now() + 999ms)).waiting());
  const Call& in_time = loop.start(limiter->async_acquire(clock.now() + 1s));
  loop.advance(1s);
  EXPECT_TRUE(in_time.granted());
}

TEST_F(Waiting, AWaiterHoldsNothing) {
  engine_of({{"slots", concurrency(1)}, {"user", token_bucket(1, 1s), {"user"}}});
  wait_as("a").permit.reset();
  const Call& waiter = wait_as("a");
  EXPECT_TRUE(engine->try_acquire({"p", {{"user", "b"}}}));
  loop.advance(1s);
  EXPECT_TRUE(waiter.granted());
}

TEST_F(Waiting, HigherPriorityGoesFirstAndMayOvertake) {
  engine_of({{"a", token_bucket(1, 1s).burst(2)}});
  ASSERT_TRUE(engine->try_acquire({.policy = "p", .cost = 2}));
  Call& low = loop.start(engine->async_acquire({.policy = "p", .cost = 2, .priority = Priority::low}));
  loop.advance(1s);
  EXPECT_FALSE(engine->try_acquire({.policy = "p", .priority = Priority::low}));
  EXPECT_TRUE(engine->try_acquire({.policy = "p"}));
  Call& normal = loop.start(engine->async_acquire({.policy = "p"}));
  Call& high = loop.start(engine->async_acquire({.policy = "p", .priority = Priority::high}));
  loop.advance(4s, 500ms);
  EXPECT_EQ(loop.ended, (std::vector{&high, &normal, &low}));
}

TEST_F(Waiting, ASlotGoesToTheFirstWaiterOnReleaseOrWhenItsLeaseEnds) {
  engine_of({{"slots", concurrency(1).lease(10s)}});
  const Ticket held = engine->decide({"p"}).ticket();
  Call& first = loop.start(engine->async_decide({"p"}, 1h));
  const Call& second = loop.start(engine->async_decide({"p"}, 1h));
  const Call& impatient = loop.start(engine->async_decide({"p"}, 5s));
  ASSERT_TRUE(engine->release(held));
  EXPECT_EQ(engine->decide({"p"}).reason(), Reason::busy);
  loop.run();
  ASSERT_TRUE(first.granted());
  first.permit->detach();
  first.permit.reset();
  loop.advance(10s, 1s);
  EXPECT_EQ(impatient.permit->reason(), Reason::busy);
  EXPECT_EQ(impatient.ended_at, 5s);
  EXPECT_EQ(second.ended_at, 10s);
  EXPECT_EQ(engine->waiters(), 0);
}

TEST_F(Waiting, AnAbandonedWaiterLeavesItsPlaceOrItsSlot) {
  engine_of({{"slots", concurrency(1)}, {"pace", leaky_bucket(1, 1s).queue(5)}});
  engine->release(engine->decide({"p"}).ticket());
  Call& delayed = loop.start(engine->async_decide({"p"}, 1h));
  Call& queued = loop.start(engine->async_decide({"p"}, 1h));
  const Call& last = loop.start(engine->async_decide({"p"}, 1h));
  queued.pending = {};
  delayed.pending = {};
  loop.run();
  loop.advance(2s, 1s);
  EXPECT_TRUE(last.granted());
  EXPECT_EQ(loop.ended.size(), 1);
}

TEST_F(Waiting, AStopDuringTheDelayRefundsAllButTheTurn) {
  engine_of({{"daily", fixed_window(5, 24h)}, {"pace", leaky_bucket(1, 1s).queue(9)}});
  ASSERT_TRUE(engine->try_acquire({"p"}));
  const std::stop_source stop;
  const Call& stopped = loop.start(engine->async_acquire({"p"}, stop.get_token()));
  stop.request_stop();
  loop.run();
  EXPECT_EQ(stopped.permit->reason(), Reason::cancelled);
  EXPECT_EQ(engine->peek({"p"}).remaining(), 4);
  EXPECT_EQ(engine->peek({"p"}).delay(), 2s);
}

TEST_F(Waiting, ARefundAResetOrNewRulesWakeAWaiter) {
  engine_of({{"a", fixed_window(1, 1h)}});
  const Ticket estimate = engine->decide({.policy = "p", .hold = 1min}).ticket();
  for (int index = 0; index < 4; ++index) wait_as("");
  engine->release(estimate, {.cost = 0});
  loop.run();
  EXPECT_EQ(engine->waiters(), 3);
  engine->reset({"p"});
  loop.run();
  EXPECT_EQ(engine->waiters(), 2);
  engine->reload({{"p", {{"a", fixed_window(2, 1h)}}}});
  loop.run();
  EXPECT_EQ(engine->waiters(), 1);
  engine->reload({{"other", {{"a", fixed_window(2, 1h)}}}});
  loop.run();
  EXPECT_EQ(engine->waiters(), 0);
  EXPECT_THROW(std::rethrow_exception(loop.ended.back()->error), UnknownPolicy);
}

TEST_F(Waiting, APauseIsWaitedOut) {
  engine_of({{"a", token_bucket(5, 1s)}});
  engine->pause({"p"}, 3s);
  const Call& call = wait_as("");
  loop.advance(5s, 1s);
  EXPECT_TRUE(call.granted());
  EXPECT_EQ(call.ended_at, 3s);
}

TEST_F(Waiting, OneWaiterTooManyIsRefused) {
  engine_of({{"a", token_bucket(1, 1s)}}, {.max_waiters = 2});
  for (int index = 0; index < 3; ++index) wait_as("");
  EXPECT_EQ(wait_as("").permit->reason(), Reason::overload);
  EXPECT_EQ(engine->waiters(), 2);
}

TEST_F(Waiting, ABlockedThreadHoldsUpNoTryAndIsWokenByTheClock) {
  limiter_of(token_bucket(1, 10s));
  limiter->acquire();
  auto blocked = std::async(std::launch::async, [&] { return limiter->acquire().allowed(); });
  clock.await_sleepers(1);
  EXPECT_EQ(limiter->try_acquire().retry_after(), 20s);
  clock.advance(10s);
  EXPECT_TRUE(blocked.get());
}

TEST_F(Waiting, AStopThatRacesAPermitEndsInExactlyOneOfThem) {
  limiter_of(token_bucket(1, 1s));
  for (int round = 0; round < 300; ++round) {
    limiter->try_acquire();
    std::stop_source stop;
    auto blocked = std::async(std::launch::async, [&] { return limiter->acquire(stop.get_token()).reason(); });
    clock.await_sleepers(1);
    const std::jthread stopper([&] { stop.request_stop(); });
    clock.advance(1s);
    const Reason reason = blocked.get();
    ASSERT_TRUE(reason == Reason::none || reason == Reason::cancelled);
    ASSERT_EQ(limiter->peek().allowed(), reason == Reason::cancelled);
  }
}

TEST(RealTime, AWaiterIsNeverEarlyAndADeadlineEnds) {
  Limiter paced(token_bucket(200, 1s).burst(1));
  const auto start = std::chrono::steady_clock::now();
  for (int index = 0; index < 3; ++index) paced.acquire();
  EXPECT_GE(std::chrono::steady_clock::now() - start, 10ms - 5us);

  Limiter slots(concurrency(1));
  const Permit held = slots.try_acquire();
  EXPECT_EQ(slots.acquire(std::chrono::steady_clock::now() + 2ms).reason(), Reason::busy);
}

struct Job {
  struct promise_type {
    Job get_return_object() { return {std::coroutine_handle<promise_type>::from_promise(*this)}; }
    static std::suspend_never initial_suspend() { return {}; }
    static std::suspend_always final_suspend() noexcept { return {}; }
    void return_void() {}
    static void unhandled_exception() { std::terminate(); }
  };
  std::coroutine_handle<promise_type> coroutine;
};

Job count_a_permit(Limiter& limiter, Scheduler& scheduler, int& count) {
  const Permit permit = co_await limiter.async_acquire().on(scheduler);
  count += permit ? 1 : 0;
}

TEST_F(Waiting, ACoroutineResumesOnItsSchedulerOrLeavesWhenDestroyed) {
  limiter_of(token_bucket(1, 1s));
  int count = 0;
  const std::array jobs{count_a_permit(*limiter, loop, count), count_a_permit(*limiter, loop, count),
                        count_a_permit(*limiter, loop, count)};
  loop.run();
  EXPECT_EQ(count, 1);
  jobs[1].coroutine.destroy();
  loop.advance(1s);
  EXPECT_EQ(count, 2);
  jobs[0].coroutine.destroy();
  jobs[2].coroutine.destroy();
}

}  // namespace
}  // namespace weir
