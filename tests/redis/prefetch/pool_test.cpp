#include <algorithm>
#include <thread>
#include <vector>

#include "redis/prefetch/nodes.hpp"

namespace weir::redis {
namespace {

using Result = Drawn::Result;

class Prefetch : public Nodes {
 protected:
  /// Makes the key hot, and gives how many permits the node then holds.
  std::int64_t stock_up(const Draw& key) {
    const std::int64_t before = node.left_in_redis(key);
    EXPECT_EQ(node.passed(key, 100), 100);
    const std::int64_t held = before - 100 * key.cost - node.left_in_redis(key);
    EXPECT_GT(held, 10);
    return held;
  }

  void pause(const Draw& key, Duration length) {
    Pause step;
    step.targets.push_back({key.rule, std::string(key.name)});
    step.length = length.count();
    node.run(step);
  }

  PrefetchingNode& node = add_node();
};

TEST_F(Prefetch, AColdKeyTakesOnlyItsCost) {
  const Draw key = key_under(token_bucket(10, 1h), 3);
  EXPECT_EQ(node.draw(key).standing.remaining, 7);
  EXPECT_EQ(node.left_in_redis(key), 7);
  EXPECT_EQ(node.passed(key, 2), 2);
  const Drawn refusal = node.draw(key);
  EXPECT_EQ(refusal.result, Result::refused);
  EXPECT_EQ(Duration{refusal.wait}, 12min);
  EXPECT_EQ(node.spent, 9);
}

TEST_F(Prefetch, AHotKeyRarelyAsksRedis) {
  const Draw key = key_under(token_bucket(1'000'000, 1s));
  EXPECT_EQ(node.passed(key, 20'000), 20'000);
  EXPECT_LT(node.client.stats().calls, 60);
  node.prefetcher.tick();
  EXPECT_EQ(node.spent, 20'000);
}

TEST_F(Prefetch, TheLastPermitsAreTakenThoughTheyAreNoWholeBatch) {
  const Draw key = key_under(sliding_window(1007, 1h));
  EXPECT_EQ(node.passed(key, 2000), 1007);
  clock.advance(100ms);
  const Drawn refusal = node.draw(key);
  EXPECT_EQ(Duration{refusal.wait}, 1h - 100ms);
  EXPECT_EQ(refusal.standing.remaining, 0);
}

TEST_F(Prefetch, ACostIsServedWholeAndALargeOneDoesNotBlockASmallOne) {
  Draw key = key_under(fixed_window(1000, 1h), 7);
  EXPECT_EQ(node.passed(key, 200), 142);
  key.cost = 1;
  EXPECT_EQ(node.passed(key, 20), 6);
}

TEST_F(Prefetch, ARefusalsWaitIsWhenTheDrawPasses) {
  const Draw key = key_under(token_bucket(100, 1min));
  EXPECT_EQ(node.passed(key, 200), 100);
  for (int round = 0; round < 3; ++round) {
    clock.advance(Duration{node.draw(key).wait - 1});
    EXPECT_FALSE(node.passes(key));
    clock.advance(Duration{node.draw(key).wait});
    EXPECT_TRUE(node.passes(key));
  }
}

TEST_F(Prefetch, UnusedPermitsGoBack) {
  const Draw key = key_under(sliding_counter(10'000, 1h));
  const std::int64_t held = stock_up(key);
  clock.advance(99ms);
  node.prefetcher.tick();
  EXPECT_EQ(node.left_in_redis(key), 9900 - held);
  clock.advance(1ms);
  node.prefetcher.tick();
  EXPECT_EQ(node.left_in_redis(key), 9900);

  stock_up(key);
  node.prefetcher.return_all();
  EXPECT_EQ(node.left_in_redis(key), 9800);
}

TEST_F(Prefetch, PermitsEndWithTheirFixedWindow) {
  const Draw key = key_under(fixed_window(1000, 1s));
  clock.advance(990ms);
  stock_up(key);
  clock.advance(10ms);
  EXPECT_EQ(node.passed(key, 2000), 1000);
}

TEST_F(Prefetch, AMarginKeepsASlidingWindowExact) {
  const Draw key = key_under(sliding_window(1000, 1s).margin(100ms));
  stock_up(key);
  clock.advance(99ms);
  EXPECT_EQ(node.passed(key, 2000), 900);
  clock.advance(1000ms);
  EXPECT_EQ(node.passed(key, 2000), 0);
}

TEST_F(Prefetch, WhatIsPutBackIsNotLost) {
  const Draw key = key_under(sliding_window(1000, 1h));
  node.prefetcher.put_back(key.key, node.draw(key), 1);
  EXPECT_EQ(node.left_in_redis(key), 1000);

  stock_up(key);
  for (int i = 0; i < 5000; ++i) node.prefetcher.put_back(key.key, node.draw(key), 1);
  const Drawn late = node.draw(key);
  node.prefetcher.return_all();
  node.prefetcher.put_back(key.key, late, 1);
  EXPECT_EQ(node.passed(key, 2000), 900);
}

TEST_F(Prefetch, PermitsAreLeftForThoseAhead) {
  Draw key = key_under(token_bucket(200, 1h));
  stock_up(key);
  for (const std::int64_t ahead : {100, 5000}) {
    key.ahead = ahead;
    EXPECT_FALSE(node.passes(key));
  }
  key.ahead = 99;
  EXPECT_EQ(node.passed(key, 2), 1);
}

TEST_F(Prefetch, BesideASlowLineNobodyFetchesAhead) {
  const Draw key = key_under(token_bucket(100'000, 1h));
  stock_up(key);
  Draw in_line = key;
  in_line.ahead = 90'000;
  in_line.in_slow_line = true;
  Drawn drawn;
  EXPECT_FALSE(node.prefetcher.try_draw(in_line, drawn));
  node.prefetcher.return_all();
  EXPECT_TRUE(node.passes(key));
  EXPECT_FALSE(node.prefetcher.try_draw(key, drawn));
}

TEST_F(Prefetch, APauseElsewhereIsSeenWithinATenthOfASecond) {
  const Draw key = key_under(fixed_window(10'000, 1h));
  stock_up(key);
  pause(key, 1min);
  clock.advance(100ms);
  for (int i = 0; i < 2; ++i) {
    const Drawn drawn = node.draw(key);
    EXPECT_EQ(drawn.result, Result::paused);
    EXPECT_EQ(Duration{drawn.wait}, 1min - 100ms);
  }
  clock.advance(1min);
  EXPECT_EQ(node.passed(key, 10'000), 9900);
}

TEST_F(Prefetch, ForgettingAKeyDropsItsStockAndItsRefusal) {
  const Draw key = key_under(token_bucket(1000, 1h));
  stock_up(key);
  pause(key, 1min);
  node.prefetcher.forget(key.key);
  EXPECT_EQ(node.draw(key).result, Result::paused);

  Reset reset;
  reset.targets.push_back({key.rule, std::string(key.name)});
  node.run(reset);
  node.prefetcher.forget(key.key);
  EXPECT_EQ(node.passed(key, 2000), 1000);
}

TEST_F(Prefetch, OneRulesStockAndRefusalsAreNotAnothers) {
  const Draw generous = key_under(fixed_window(10'000, 1h));
  const Draw strict = key_under(fixed_window(50, 1h));
  stock_up(generous);
  EXPECT_EQ(node.passed(strict, 100), 0);
  EXPECT_EQ(node.passed(generous, 1000), 1000);
}

TEST_F(Prefetch, DrawsWaitForTheFetchOnItsWay) {
  const Draw key = key_under(token_bucket(1000, 1h));
  stock_up(key);
  const std::uint64_t before = node.client.stats().calls;
  server.freeze();
  std::vector<std::future<Drawn>> answers(2000);
  std::ranges::generate(answers, [&] { return node.start(key); });
  server.thaw();
  EXPECT_EQ(std::ranges::count(answers, Result::taken, [](auto& answer) { return answer.get().result; }), 900);
  EXPECT_LT(node.client.stats().calls - before, 10);
}

TEST_F(Prefetch, WithoutRedisTheStockIsAllThereIs) {
  const Draw key = key_under(token_bucket(10'000, 1h));
  const std::int64_t held = stock_up(key);
  server.kill();
  EXPECT_EQ(node.passed(key, 1000), held);
  EXPECT_EQ(node.draw(key).result, Result::store_down);
}

TEST_F(Prefetch, ThreadsOnTwoNodesAdmitExactlyTheLimit) {
  const Draw key = key_under(sliding_window(5000, 1h));
  add_node();
  std::atomic<std::int64_t> passed = 0;
  std::vector<std::jthread> threads;
  threads.reserve(4);
  for (const int index : {0, 0, 1, 1}) {
    threads.emplace_back([&, &own = nodes[index]] {
      for (int round = 0; round < 30; ++round) {
        passed += own.passed(key, 200);
        own.prefetcher.tick();
      }
    });
  }
  threads.clear();
  for (PrefetchingNode& each : nodes) each.prefetcher.return_all();
  EXPECT_EQ(passed + std::min(nodes[1].left_in_redis(key), nodes[0].left_in_redis(key)), 5000);
  EXPECT_GE(passed, 4990);
}

}  // namespace
}  // namespace weir::redis
