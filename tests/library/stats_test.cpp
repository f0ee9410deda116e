#include <gtest/gtest.h>

#include <latch>
#include <map>
#include <string>
#include <thread>
#include <vector>

#include "library/manual_scheduler.hpp"

namespace weir {
namespace {

using namespace std::chrono_literals;

struct Stats : ::testing::Test {
  using Counts = std::map<std::string, std::uint64_t>;

  Engine& engine_of(const Policy& policy, EngineOptions options = {}) {
    return engine.emplace(std::vector{policy}, MemoryStore({.clock = &clock}), std::move(options));
  }
  [[nodiscard]] PolicyStats stats() const { return engine->stats().policies.at(0); }
  [[nodiscard]] Counts counts() const {
    Counts all;
    for (const auto& [reason, limit, count] : stats().decisions)
      all[std::string(to_string(reason)) + ":" + limit] = count;
    return all;
  }

  ManualClock clock;
  std::optional<Engine> engine;
  testing::ManualScheduler loop{clock};
};

TEST_F(Stats, EachAcquireCountsOnceByItsLimitAndOutlastsAReload) {
  Policy policy{"p", {{"a", token_bucket(9, 1h)}, {"b", fixed_window(2, 1h)}}, {}, {{{"user", {"mallory"}}}}};
  engine_of(policy);
  for (int turn = 0; turn < 3; ++turn) engine->try_acquire({"p"});
  EXPECT_FALSE(engine->peek({"p"}));
  engine->charge({"p"});
  policy.limits[1].algorithm = fixed_window(1, 1h);
  engine->reload({policy});
  EXPECT_FALSE(engine->acquire({"p"}, 1ms));
  engine->decide({"p", {{"user", "mallory"}}});
  engine->decide({.policy = "p", .cost = 10});
  EXPECT_EQ(counts(), (Counts{{"none:", 2}, {"rate:b", 2}, {"blocked:", 1}, {"never:a", 1}}));
}

TEST_F(Stats, AWaiterCountsOnceWithItsTime) {
  engine_of({"p", {{"a", token_bucket(1, 1s)}}});
  loop.start(engine->async_acquire({"p"}));
  EXPECT_FALSE(engine->async_first_try({"p"}, 5s).get());
  loop.start(engine->async_decide({"p"}, 5s));
  loop.start(engine->async_acquire({"p"}));
  auto& leaver = loop.start(engine->async_acquire({"p"}));
  EXPECT_EQ(stats().waiters, 3);
  leaver.pending = {};
  loop.advance(3s, 100ms);
  EXPECT_EQ(counts(), (Counts{{"none:", 3}, {"cancelled:", 1}}));
  EXPECT_EQ(stats().waiters, 0);
  EXPECT_EQ(stats().waits.sum, 3s);
}

TEST_F(Stats, ManyThreadsLoseNoCount) {
  engine_of({"p", {{"a", token_bucket(100, 1h)}}});
  std::vector<std::jthread> threads;
  threads.reserve(40);
  std::latch together(40);
  for (int thread = 0; thread < 40; ++thread) {
    threads.emplace_back([&] {
      engine->decide({"p"});
      together.arrive_and_wait();
      for (int turn = 1; turn < 50; ++turn) engine->decide({"p"});
    });
  }
  threads.clear();
  EXPECT_EQ(counts(), (Counts{{"none:", 100}, {"rate:a", 1900}}));
}

TEST_F(Stats, WatchSeesFewRequestsAllAndManyInProportion) {
  std::map<std::string, double> seen;
  const auto watch = [&](const Request& request, const Decision&, std::uint64_t weight) {
    seen[std::string(request.attrs[0].value)] += static_cast<double>(weight);
  };
  engine_of({"p", {{"a", token_bucket(1, 1h)}}}, {.watch = watch});
  std::jthread([&] {
    for (int turn = 0; turn < 500; ++turn) engine->decide({"p", {{"user", "few"}}});
    for (int turn = 0; turn < 40'000; ++turn) engine->decide({"p", {{"user", turn % 4 == 0 ? "rare" : "hot"}}});
  }).join();
  EXPECT_EQ(seen["few"], 500);
  EXPECT_NEAR(seen["rare"], 10'000, 2'500);
  EXPECT_NEAR(seen["hot"], 30'000, 2'500);
}

}  // namespace
}  // namespace weir
