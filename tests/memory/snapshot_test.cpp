#include <gtest/gtest.h>

#include <fstream>
#include <map>
#include <random>
#include <sstream>
#include <string>
#include <thread>

#include "memory/snapshot_blocks.hpp"
#include "weir/weir.hpp"

namespace weir {
namespace {

using namespace std::chrono_literals;

constexpr Time start{1'798'900'000s};

std::string saved(const MemoryStore& store) {
  std::ostringstream out;
  store.save(out);
  return out.str();
}

MemoryStore loaded(const std::string& snapshot, ManualClock& clock) {
  std::istringstream in(snapshot);
  return MemoryStore::load(in, {.clock = &clock});
}

std::vector<Policy> one_of_each() {
  std::vector<Policy> policies;
  for (const Algorithm& algorithm :
       {token_bucket(7, 30s).burst(5), leaky_bucket(7, 30s).queue(3), fixed_window(5, std::chrono::weeks{1}),
        sliding_window(5, 20s).margin(1s), sliding_counter(5, 20s), warm_up(7, 30s).over(40s),
        concurrency(3).lease(20s)}) {
    policies.push_back({std::string(to_string(algorithm.kind())), {{"a", algorithm, {"user"}}}});
  }
  return policies;
}

TEST(Snapshot, RestartsChangeNoAnswer) {
  const std::vector<Policy> policies = one_of_each();
  ManualClock clock(start);
  Engine steady(policies, MemoryStore({.clock = &clock}));
  MemoryStore store({.clock = &clock});
  Engine restarted(policies, store);
  std::vector<std::pair<Ticket, Ticket>> tickets(8);
  std::mt19937 random(4);
  for (int step = 0; step < 3000; ++step) {
    clock.advance(Duration{random() % 300'000});
    if (step % 10 == 0) {
      store = loaded(saved(store), clock);
      restarted = Engine(policies, store);
    }
    const std::string_view policy = policies[random() % policies.size()].name;
    const Attributes attrs{{"user", random() % 2 == 0 ? "a" : "b"}};
    auto& [steady_ticket, restarted_ticket] = tickets[random() % tickets.size()];
    if (const auto action = random() % 40; action < 6) {
      const Settlement settlement{.cost = random() % 3};
      ASSERT_EQ(steady.release(steady_ticket, settlement), restarted.release(restarted_ticket, settlement));
    } else if (action < 9) {
      ASSERT_EQ(steady.renew(steady_ticket), restarted.renew(restarted_ticket));
    } else if (action == 9) {
      for (Engine* engine : {&steady, &restarted}) engine->reset({policy, attrs});
    } else if (action == 10) {
      for (Engine* engine : {&steady, &restarted}) engine->pause({policy, attrs}, 9s);
    } else {
      const Request request{.policy = policy, .attrs = attrs, .hold = 15s, .id = action < 14 ? "again" : ""};
      const Decision expected = steady.decide(request);
      const Decision got = restarted.decide(request);
      ASSERT_EQ(std::tuple(got.reason(), got.remaining(), got.retry_after(), got.reset_after(), got.delay()),
                std::tuple(expected.reason(), expected.remaining(), expected.retry_after(), expected.reset_after(),
                           expected.delay()))
          << policy << " at step " << step;
      steady_ticket = expected.ticket();
      restarted_ticket = got.ticket();
    }
  }
}

struct Restart : ::testing::Test {
  static std::vector<Policy> rules(std::int64_t count) { return {{"p", {{"a", token_bucket(count, 1h)}}}}; }

  Restart() { engine.decide({.policy = "p", .cost = 4}); }
  std::int64_t remaining_at(Time time, std::int64_t count = 10) {
    ManualClock later(time);
    return Engine(rules(count), loaded(saved(store), later)).peek({"p"}).remaining();
  }

  ManualClock clock{start};
  MemoryStore store{{.clock = &clock}};
  Engine engine{rules(10), store};
};

TEST_F(Restart, KeepsWhatWasUsedAndCountsTheTimeBetween) {
  EXPECT_EQ(remaining_at(start), 6);
  EXPECT_EQ(remaining_at(start + 6min), 7);
  EXPECT_EQ(remaining_at(start + 6min, 20), 17);
}

TEST_F(Restart, AWallClockThatWentBackCountsAsNoTime) { EXPECT_EQ(remaining_at(start - 1h), 6); }

TEST_F(Restart, AWallClockThatWasSteppedWhileRunningMakesNoPermits) {
  clock.step_wall_clock(1h);
  EXPECT_EQ(remaining_at(start + 1h), 6);
}

TEST_F(Restart, OnlyAChangeAsksForAnotherSave) {
  EXPECT_TRUE(store.changed());
  const MemoryStore reopened = loaded(saved(store), clock);
  EXPECT_FALSE(engine.decide({.policy = "p", .cost = 7}));
  EXPECT_TRUE(engine.peek({"p"}));
  engine.reload(rules(10));
  EXPECT_FALSE(store.changed());
  const Engine same(rules(10), reopened);
  EXPECT_FALSE(reopened.changed());
  engine.reload(rules(11));
  EXPECT_TRUE(store.changed());
}

TEST_F(Restart, AFailedSaveThrowsAndIsStillOwed) {
  std::ostringstream broken;
  broken.setstate(std::ios::badbit);
  EXPECT_THROW(store.save(broken), Error);
  EXPECT_TRUE(store.changed());
}

TEST_F(Restart, AnyDamageIsNoticed) {
  engine.decide({.policy = "p", .hold = 1min, .id = "x"});
  const std::string whole = saved(store);
  for (std::size_t place = 0; place < whole.size(); ++place) {
    std::string altered = whole;
    altered[place] ^= 2;
    ASSERT_THROW(loaded(altered, clock), DamagedSnapshot) << place;
    ASSERT_THROW(loaded(whole.substr(0, place), clock), DamagedSnapshot) << place;
  }
  EXPECT_THROW(loaded(whole + '\n', clock), DamagedSnapshot);
}

TEST_F(Restart, ALaterFormatIsNotTakenForDamage) {
  std::ostringstream later;
  const detail::BlockWriter header(later, 2);
  EXPECT_THROW(loaded(later.str(), clock), NewerSnapshot);
}

// The file was saved at `start` by the first release, and must never be made again. Under one_of_each(), user "a"
// had taken one of everything with the id "first" and a hold of a minute, "b" was paused for 9 s, and "c" had been
// charged and reset. The token bucket had been reloaded from 14/30s.
TEST(Snapshot, Format1StillOpensWhole) {
  ManualClock clock(start + 1s);
  std::ifstream file(WEIR_FORMAT_1_SNAPSHOT, std::ios::binary);
  Engine engine(one_of_each(), MemoryStore::load(file, {.clock = &clock}));
  const std::map<std::string_view, std::pair<std::int64_t, Duration>> expected{{"token_bucket", {4, 3'285'715us}},
                                                                               {"leaky_bucket", {3, 3'285'715us}},
                                                                               {"fixed_window", {4, 120'799s}},
                                                                               {"sliding_window", {4, 20s}},
                                                                               {"sliding_counter", {4, 39s}},
                                                                               {"warm_up", {0, 10'938'776us}},
                                                                               {"concurrency", {2, 0s}}};
  for (const auto& [policy, standing] : expected) {
    SCOPED_TRACE(policy);
    const Decision before = engine.peek({policy, {{"user", "a"}}});
    EXPECT_EQ(std::pair(before.remaining(), before.reset_after()), standing);
    EXPECT_EQ(engine.peek({policy, {{"user", "b"}}}).retry_after(), 8s);
    EXPECT_EQ(engine.peek({policy, {{"user", "c"}}}).reset_after(), 0s);
    const Decision repeated =
        engine.decide({.policy = policy, .attrs = {{"user", "a"}}, .hold = 1min, .id = "first"});
    EXPECT_TRUE(engine.release(repeated.ticket(), {.cost = 0}));
    const Decision after = engine.peek({policy, {{"user", "a"}}});
    EXPECT_TRUE(after.remaining() > before.remaining() || after.reset_after() < before.reset_after());
  }
}

TEST(Snapshot, LeavesOutSlotsThatEndWithTheProcess) {
  const std::vector<Policy> policies{{"p", {{"a", concurrency(5)}}}};
  ManualClock clock;
  const MemoryStore store({.clock = &clock});
  Engine engine(policies, store);
  const Permit live = engine.try_acquire({"p"});
  engine.decide({"p"});
  EXPECT_EQ(Engine(policies, loaded(saved(store), clock)).peek({"p"}).remaining(), 4);
}

TEST(Snapshot, MissesNoKeyWhileTheTableChanges) {
  const std::vector<Policy> policies{{"kept", {{"a", token_bucket(1, 1h), {"user"}}}},
                                     {"brief", {{"a", sliding_window(1, 1s), {"user"}}}}};
  ManualClock clock;
  const MemoryStore store({.clock = &clock});
  Engine engine(policies, store);
  constexpr int kept = 5000;
  const auto passed = [](Engine& on, std::string_view policy, int keys) {
    int count = 0;
    for (int key = 0; key < keys; ++key) count += on.decide({policy, {{"user", std::to_string(key)}}}) ? 1 : 0;
    return count;
  };
  ASSERT_EQ(passed(engine, "kept", kept), kept);

  std::vector<std::string> snapshots;
  {
    const std::jthread churn([&](const std::stop_token& stop) {
      for (int wave = 0; wave < 1000 && !stop.stop_requested(); ++wave) {
        passed(engine, "brief", 10'000);
        clock.advance(1s);
        store.sweep();
      }
    });
    while (snapshots.size() < 12) snapshots.push_back(saved(store));
  }
  for (const std::string& snapshot : snapshots) {
    Engine restarted(policies, loaded(snapshot, clock));
    ASSERT_EQ(passed(restarted, "kept", kept), 0);
  }
}

}  // namespace
}  // namespace weir
