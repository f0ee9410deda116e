#include <gtest/gtest.h>

#include <atomic>
#include <random>
#include <string>
#include <thread>
#include <vector>

#include "weir/weir.hpp"

namespace weir {
namespace {

using namespace std::chrono_literals;

std::vector<Algorithm> every_algorithm() {
  return {token_bucket(7, 3s).burst(5), leaky_bucket(7, 3s).queue(3), fixed_window(5, 2s), sliding_window(5, 2s),
          sliding_counter(5, 2s),       warm_up(7, 3s).over(4s),      concurrency(5)};
}

auto fields(const Decision& decision) {
  return std::tuple(to_string(decision.reason()), decision.remaining(), decision.retry_after().count(),
                    decision.reset_after().count(), decision.paced(), decision.delay().count());
}

// The engine is held to the contract by the store suite. The quick paths are held to the engine here.
TEST(Limiter, AnswersAsAnEngineDoes) {
  for (const Algorithm& algorithm : every_algorithm()) {
    SCOPED_TRACE(to_string(algorithm.kind()));
    const bool slots = algorithm.kind() == Algorithm::Kind::concurrency;
    ManualClock clock(Time{1'798'900'000s});
    Engine engine({{"p", {{"a", algorithm}}}}, MemoryStore({.clock = &clock}));
    Limiter lone(algorithm, clock);
    KeyedLimiter keyed(algorithm, clock);
    std::vector<Permit> held;
    std::mt19937 random(1);
    for (int step = 0; step < 3000; ++step) {
      clock.advance(Duration{random() % 3 == 0 ? 0 : random() % (step % 100 == 0 ? 9'000'000 : 600'000)});
      const std::int64_t cost = slots || random() % 2 == 0 ? 1 : 1 + static_cast<int>(random() % 8);
      if (random() % 8 == 0) held.clear();
      if (random() % 50 == 0) {
        engine.reset({"p"});
        lone.reset();
        keyed.reset("k");
      } else if (!slots && random() % 50 == 0) {
        engine.charge({.policy = "p", .cost = cost});
        lone.charge(cost);
        keyed.charge("k", cost);
      }
      const Decision foreseen = lone.peek(cost);
      ASSERT_EQ(fields(keyed.peek("k", cost)), fields(foreseen));
      if (algorithm.kind() != Algorithm::Kind::leaky_bucket) {  // an engine's peek would join the queue
        ASSERT_EQ(fields(engine.peek({.policy = "p", .cost = cost})), fields(foreseen));
      }
      const auto expected = fields(held.emplace_back(engine.try_acquire({.policy = "p", .cost = cost})));
      ASSERT_EQ(held.back().reason(), foreseen.reason());
      ASSERT_EQ(fields(held.emplace_back(lone.try_acquire(cost))), expected) << step;
      ASSERT_EQ(fields(held.emplace_back(keyed.try_acquire("k", cost))), expected) << step;
    }
  }
}

TEST(Limiter, TimeThatGoesBackMakesNoPermits) {
  ManualClock clock;
  Limiter limiter(token_bucket(1, 1s).burst(2), clock);
  int passed = 0;
  for (const auto stamp : {10s, 9s, 10s, 9s, 10s}) {
    clock.set(Time{stamp});
    passed += limiter.try_acquire() ? 1 : 0;
  }
  EXPECT_EQ(passed, 2);
}

TEST(Limiter, BadCostsThrowAndChargeNothing) {
  ManualClock clock;
  Limiter lone(token_bucket(1, 1s), clock);
  KeyedLimiter keyed(token_bucket(1, 1s), clock);
  EXPECT_TRUE(keyed.try_acquire("k"));
  for (const std::int64_t cost : {std::int64_t{0}, std::int64_t{-10}, bounds::max_count + 1, INT64_MIN}) {
    EXPECT_THROW(lone.try_acquire(cost), BadRequest);
    EXPECT_THROW(keyed.try_acquire("k", cost), BadRequest);
    EXPECT_THROW(lone.charge(cost), BadRequest);
  }
  EXPECT_TRUE(lone.try_acquire());
  EXPECT_FALSE(lone.try_acquire());
  EXPECT_FALSE(keyed.try_acquire("k"));
}

TEST(Limiter, AcquireWithNoDeadlineThrowsRatherThanLetANeverThrough) {
  Limiter limiter(token_bucket(3, 1s));
  EXPECT_THROW(limiter.acquire(4), Refused);
  EXPECT_EQ(limiter.acquire(4, 1h).reason(), Reason::never);
}

TEST(Limiter, ReserveChargesNowAndSaysHowLongToWait) {
  ManualClock clock;
  Limiter limiter(token_bucket(5, 1s).burst(1), clock);
  EXPECT_EQ(limiter.reserve().delay(), 0ms);
  EXPECT_EQ(limiter.reserve().delay(), 200ms);
  const Decision too_long = limiter.reserve(1, 300ms);
  EXPECT_FALSE(too_long);
  EXPECT_EQ(too_long.retry_after(), 100ms);
  EXPECT_EQ(limiter.reserve().delay(), 400ms);
  EXPECT_EQ(limiter.try_acquire().retry_after(), 600ms);
  EXPECT_THROW((void)Limiter(fixed_window(1, 1s)).reserve(), BadRequest);
}

TEST(Limiter, ALeakyQueueIsForReservationsAndNotForTries) {
  ManualClock clock;
  KeyedLimiter limiter(leaky_bucket(5, 1s).queue(2), clock);
  EXPECT_TRUE(limiter.try_acquire("k"));
  EXPECT_EQ(limiter.try_acquire("k").retry_after(), 200ms);
  EXPECT_EQ(limiter.reserve("k").delay(), 200ms);
  EXPECT_EQ(limiter.reserve("k").delay(), 400ms);
  EXPECT_EQ(limiter.reserve("k").reason(), Reason::rate);
}

TEST(Permit, KeepsItsSlotPastTheLeaseAndFreesItOnce) {
  ManualClock clock;
  KeyedLimiter limiter(concurrency(2).lease(1s), clock);
  Permit first = limiter.try_acquire("k");
  const Permit second = limiter.try_acquire("k");
  clock.advance(1h);
  limiter.sweep();
  EXPECT_EQ(limiter.try_acquire("k").reason(), Reason::busy);
  Permit moved = std::move(first);
  first = Permit();
  EXPECT_FALSE(limiter.try_acquire("k"));
  moved.release();
  moved.release();
  const Permit third = limiter.try_acquire("k");
  EXPECT_TRUE(third);
  EXPECT_FALSE(limiter.try_acquire("k"));
}

TEST(Permit, SettlesItsEstimate) {
  ManualClock clock;
  Engine engine({{"llm", {{"tokens", sliding_window(100, 1min)}, {"streams", concurrency(1)}}}},
                MemoryStore({.clock = &clock}));
  Permit permit = engine.try_acquire({.policy = "llm", .cost = 60});
  EXPECT_THROW(permit.settle({.costs = {{"token", 10}}}), BadRequest);
  EXPECT_EQ(engine.peek({"llm"}).reason(), Reason::busy);
  EXPECT_TRUE(permit.settle({.costs = {{"tokens", 10}}}));
  EXPECT_FALSE(permit.settle({.cost = 0}));
  EXPECT_FALSE(engine.peek({.policy = "llm", .cost = 91}));
  EXPECT_TRUE(engine.peek({.policy = "llm", .cost = 90}));
}

TEST(Permit, IsNeverRepeatedWithoutItsSlot) {
  Engine engine({{"slots", {{"a", concurrency(1)}}}, {"rate", {{"a", token_bucket(1, 24h)}}}});
  EXPECT_THROW(engine.try_acquire({.policy = "slots", .id = "job"}), BadRequest);
  EXPECT_TRUE(engine.try_acquire({.policy = "rate", .id = "job"}));
  EXPECT_TRUE(engine.try_acquire({.policy = "rate", .id = "job"}));
}

TEST(Limiter, StaysExactPastSixtyFourBitsOfTicks) {
  ManualClock clock;
  constexpr std::int64_t vast_prime = 999'999'999'989;
  Limiter vast(token_bucket(vast_prime, 24h), clock);
  EXPECT_EQ(vast.try_acquire(vast_prime - 1).remaining(), 1);
  EXPECT_EQ(vast.try_acquire(2).retry_after(), 1us);

  constexpr std::int64_t prime = 999'983;
  Limiter indebted(token_bucket(prime, 1s), clock);
  for (int charges = 1; charges <= 20; ++charges) {
    indebted.charge(prime * 1'000'000);
    EXPECT_EQ(indebted.try_acquire(prime).retry_after(), charges * 1'000'000s);
  }
}

TEST(KeyedLimiter, ABatchAnswersAsSingleCallsDo) {
  for (const Algorithm& algorithm : {token_bucket(3, 1s), sliding_window(3, 1s)}) {
    ManualClock clock;
    KeyedLimiter batched(algorithm, clock);
    KeyedLimiter singly(algorithm, clock);
    std::mt19937 random(2);
    for (int round = 0; round < 50; ++round, clock.advance(170ms)) {
      std::vector<std::string> names(random() % 150);
      for (std::string& name : names) name.assign(random() % 40, 'k');
      const std::vector<std::string_view> keys(names.begin(), names.end());
      std::vector<Decision> decisions(keys.size());
      batched.try_acquire_batch(keys, decisions);
      for (std::size_t index = 0; index < keys.size(); ++index) {
        ASSERT_EQ(fields(decisions[index]), fields(singly.try_acquire(keys[index])));
      }
    }
  }
}

template <class Try>
int passed_on_threads(int tries_each, Try try_once) {
  std::atomic<int> passed = 0;
  std::vector<std::jthread> threads;
  threads.reserve(4);
  for (int thread = 0; thread < 4; ++thread) {
    threads.emplace_back([&] {
      for (int index = 0; index < tries_each; ++index) passed += try_once(index) ? 1 : 0;
    });
  }
  threads.clear();
  return passed;
}

TEST(Threads, AdmitExactlyTheLimit) {
  for (const Algorithm& algorithm :
       {token_bucket(5000, 1h), fixed_window(5000, 1h), sliding_window(5000, 1h), sliding_counter(5000, 1h)}) {
    ManualClock clock;
    Limiter lone(algorithm, clock);
    KeyedLimiter keyed(algorithm, clock);
    EXPECT_EQ(passed_on_threads(3000, [&](int) { return lone.try_acquire(); }), 5000);
    EXPECT_EQ(passed_on_threads(6000, [&](int index) { return keyed.try_acquire(index % 2 == 0 ? "a" : "b"); }),
              10'000);
  }
}

TEST(Threads, NeverChargeHalfAPolicy) {
  ManualClock clock;
  Engine engine({{"p", {{"user", token_bucket(2, 1h), {"user"}}, {"total", fixed_window(100'000, 1h)}}}},
                MemoryStore({.clock = &clock}));
  const auto try_user = [&](int index) { return engine.try_acquire({"p", {{"user", std::to_string(index)}}}); };
  EXPECT_EQ(passed_on_threads(5000, try_user), 10'000);
  EXPECT_TRUE(engine.peek({"p", {{"user", "new"}}, 1, {{"total", 90'000}}}));
  EXPECT_FALSE(engine.peek({"p", {{"user", "new"}}, 1, {{"total", 90'001}}}));
}

TEST(Threads, NeverRunMoreJobsThanSlots) {
  Limiter slots(concurrency(2));
  std::atomic<int> running = 0;
  const int within_limit = passed_on_threads(500, [&](int) {
    const Permit permit = slots.acquire();
    const bool within = ++running <= 2;
    std::this_thread::yield();
    --running;
    return within;
  });
  EXPECT_EQ(within_limit, 2000);
  EXPECT_EQ(slots.peek().remaining(), 2);
}

TEST(Threads, KeepUsageThroughReloads) {
  ManualClock clock;
  const auto rules = [](int hours) {
    return std::vector<Policy>{{"p", {{"a", token_bucket(3000, std::chrono::hours{hours})}}}};
  };
  Engine engine(rules(1), MemoryStore({.clock = &clock}));
  const auto try_and_reload = [&](int index) {
    if (index % 100 == 0) engine.reload(rules(1 + index % 7));
    return engine.try_acquire({"p"});
  };
  EXPECT_EQ(passed_on_threads(2000, try_and_reload), 3000);
}

TEST(SystemClock, StaysWithTheKernelsClock) {
  Limiter limiter(token_bucket(1, 1h));
  const auto before = std::chrono::steady_clock::now();
  ASSERT_TRUE(limiter.try_acquire());
  const auto after = std::chrono::steady_clock::now();
  for (auto now = after; now - after < 40ms;) {  // long enough for the CPU's counter to take over
    const auto at_least = std::chrono::steady_clock::now() - after;
    const Duration elapsed = 1h - limiter.try_acquire().retry_after();
    now = std::chrono::steady_clock::now();
    ASSERT_GE(elapsed + 50us, at_least);
    ASSERT_LE(elapsed - 50us, now - before);
  }
}

}  // namespace
}  // namespace weir
