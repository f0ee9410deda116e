#include <gtest/gtest.h>

#include <atomic>
#include <map>
#include <random>
#include <string>
#include <thread>
#include <vector>

#include "weir/metrics.hpp"
#include "weir/weir.hpp"

namespace weir {
namespace {

using namespace std::chrono_literals;

int passed_among(KeyedLimiter& limiter, int first, int last) {
  int passed = 0;
  for (int key = first; key < last; ++key) passed += limiter.try_acquire(std::to_string(key)) ? 1 : 0;
  return passed;
}

TEST(Table, KeepsEveryKeyAsItGrowsShrinksAndGrowsAgain) {
  ManualClock clock;
  KeyedLimiter limiter(token_bucket(1, 1s), clock);
  limiter.charge("drained", 1000);
  for (int round = 0; round < 2; ++round) {
    EXPECT_EQ(passed_among(limiter, 0, 60'000), 60'000);
    EXPECT_EQ(passed_among(limiter, 0, 60'000), 0);
    EXPECT_EQ(limiter.stats().keys, 60'001);
    clock.advance(1s);
    limiter.sweep();
    EXPECT_EQ(limiter.stats().keys, 1);
    EXPECT_FALSE(limiter.try_acquire("drained"));
  }
}

TEST(Table, ReclaimsKeysUsedOnceWithoutTouchingThem) {
  for (const Algorithm& algorithm :
       {token_bucket(1, 1s), leaky_bucket(1, 1s), fixed_window(1, 1s), sliding_window(1, 1s),
        sliding_counter(1, 1s), warm_up(1, 1s).over(1s), concurrency(1)}) {
    SCOPED_TRACE(to_string(algorithm.kind()));
    ManualClock clock;
    KeyedLimiter limiter(algorithm, clock);
    ASSERT_EQ(passed_among(limiter, 0, 10'000), 10'000);
    clock.advance(30s);
    for (int call = 0; call < 500; ++call, clock.advance(1ms)) limiter.try_acquire("other");
    EXPECT_LE(limiter.stats().keys, 1);
    EXPECT_LT(limiter.stats().bytes, 200);
  }
}

TEST(Table, SweepingChangesNoAnswer) {
  for (const Algorithm& algorithm : {token_bucket(3, 7s), fixed_window(3, 2s), sliding_window(3, 2s),
                                     sliding_counter(3, 2s), warm_up(3, 1s).over(2s)}) {
    ManualClock clock;
    KeyedLimiter swept(algorithm, clock);
    std::map<unsigned, Limiter> unswept;
    std::mt19937 random(3);
    for (int step = 0; step < 4000; ++step) {
      clock.advance(Duration{random() % 200'000});
      swept.sweep();
      const auto key = static_cast<unsigned>(random() % 12);
      const Permit expected = unswept.try_emplace(key, algorithm, clock).first->second.try_acquire();
      const Permit got = swept.try_acquire(std::to_string(key));
      ASSERT_EQ(got.allowed(), expected.allowed()) << to_string(algorithm.kind());
      ASSERT_EQ(got.reset_after(), expected.reset_after()) << to_string(algorithm.kind());
    }
  }
}

TEST(Table, ASlowerRuleKeepsKeysThatTheOldOneWouldHaveDropped) {
  for (const auto make : {token_bucket, sliding_window}) {
    ManualClock clock;
    const MemoryStore store({.clock = &clock});
    Engine engine({{"p", {{"a", make(1, 1s)}}}}, store);
    ASSERT_TRUE(engine.decide({"p"}));
    engine.reload({{"p", {{"a", make(1, 1h)}}}});
    clock.advance(1min);
    store.sweep();
    EXPECT_EQ(engine.decide({"p"}).retry_after(), 59min);
  }
}

TEST(Caps, AFloodIsRefusedAndForgivesNobody) {
  ManualClock clock;
  KeyedLimiter limiter(token_bucket(2, 1h), {.max_keys = 1000, .clock = &clock});
  ASSERT_TRUE(limiter.try_acquire("drained", 2));
  EXPECT_EQ(passed_among(limiter, 0, 5000), 999);
  EXPECT_EQ(limiter.try_acquire("new").reason(), Reason::overload);
  EXPECT_THROW(limiter.charge("new", 1), StoreFull);
  EXPECT_EQ(limiter.stats().keys, 1000);
  EXPECT_EQ(limiter.stats().refused_full, 4003);
  EXPECT_EQ(limiter.try_acquire("drained").reason(), Reason::rate);
  EXPECT_TRUE(limiter.try_acquire("0"));  // keys that are there carry on

  clock.advance(30min);
  EXPECT_EQ(passed_among(limiter, 5000, 10'000), 998);
  EXPECT_FALSE(limiter.try_acquire("drained", 2));
}

TEST(Caps, AKeyWhosePermitHasEndedMakesRoomAtOnce) {
  ManualClock clock;
  KeyedLimiter limiter(concurrency(1), {.max_keys = 5000, .clock = &clock});
  std::vector<Permit> held(5000);
  for (int key = 0; key < 5000; ++key) held[key] = limiter.try_acquire(std::to_string(key));
  for (int key = 0; key < 50; ++key) {
    ASSERT_EQ(limiter.try_acquire(std::to_string(5000 + key)).reason(), Reason::overload);
    held[key].release();
    held[key] = limiter.try_acquire(std::to_string(5000 + key));
    ASSERT_TRUE(held[key]);
  }
}

TEST(Caps, BytesCoverSlidingWindows) {
  ManualClock clock;
  KeyedLimiter limiter(sliding_window(10'000, 1h), {.max_bytes = 50'000, .clock = &clock});
  int passed = 0;
  for (int round = 0; round < 2000; ++round, clock.advance(1ms)) passed += passed_among(limiter, 0, 4);
  EXPECT_LE(limiter.stats().bytes, 50'000);
  EXPECT_GT(passed, 1500);
  EXPECT_EQ(limiter.stats().refused_full, 8000 - passed);
  clock.advance(1h);
  EXPECT_EQ(passed_among(limiter, 0, 8), 8);
}

TEST(Caps, AFullStoreChargesNoPartOfAPolicyAndEndedTicketsMakeRoom) {
  ManualClock clock;
  const MemoryStore store({.max_keys = 3, .clock = &clock});
  Engine engine({{"p", {{"total", fixed_window(3, 1h)}, {"user", concurrency(1), {"user"}}}}}, store);
  const Ticket first = engine.decide({"p", {{"user", "a"}}}).ticket();
  for (int tries = 0; tries < 5; ++tries)
    EXPECT_EQ(engine.decide({"p", {{"user", "b"}}}).reason(), Reason::overload);
  EXPECT_THROW(engine.pause({"p"}, 1s), StoreFull);
  ASSERT_TRUE(engine.release(first));
  EXPECT_EQ(store.stats().keys, 1);
  EXPECT_TRUE(engine.decide({"p", {{"user", "b"}}}));
  clock.advance(30s);
  EXPECT_TRUE(engine.decide({"p", {{"user", "c"}}}));
}

TEST(Table, ThreadsLoseNoChargeWhileKeysMove) {
  ManualClock clock;
  KeyedLimiter limiter(token_bucket(1, 1s).burst(100'000'000), clock);
  constexpr int steady_keys = 200;
  constexpr int deep = 1'000'000;  // so that these keys outlive the others
  for (int key = 0; key < steady_keys; ++key) limiter.charge(std::to_string(key), deep);

  std::atomic<bool> churning = true;
  std::atomic<int> rounds = 0;
  const auto charge_steady_keys = [&] {
    for (; churning; ++rounds) ASSERT_EQ(passed_among(limiter, 0, steady_keys), steady_keys);
  };
  constexpr int waves = 4;
  {
    const std::jthread first(charge_steady_keys);
    const std::jthread second(charge_steady_keys);
    for (int wave = 0; wave < waves; ++wave) {
      passed_among(limiter, steady_keys, 20'000);
      clock.advance(1s);
      limiter.sweep();
    }
    churning = false;
  }
  EXPECT_EQ(limiter.stats().keys, steady_keys);
  for (int key = 0; key < steady_keys; ++key) {
    ASSERT_EQ(limiter.peek(std::to_string(key)).remaining(), 100'000'000 - deep - rounds + waves);
  }
}

TEST(Table, CountsTheSlotsOfKeysThatComeAndGoInWaves) {
  ManualClock clock;
  const MemoryStore store({.clock = &clock});
  Engine engine({{"p", {{"each", concurrency(1), {"user"}}}}}, store);
  std::vector<Permit> lasting;
  for (int wave = 0; wave < 3; ++wave) {
    for (int number = 0; number < 4000; ++number) {
      const std::string user = std::to_string(wave * 4000 + number);
      Permit permit = engine.try_acquire({"p", {{"user", user}}});
      if (number % 100 == 0) lasting.push_back(std::move(permit));
    }
    store.sweep();
    ASSERT_EQ(store.stats().keys, lasting.size());
    ASSERT_EQ(store_stats(store).slots.at(0).count, std::ssize(lasting));
  }
  lasting.clear();
  store.sweep();
  EXPECT_EQ(store.stats().bytes, 0);
}

}  // namespace
}  // namespace weir
