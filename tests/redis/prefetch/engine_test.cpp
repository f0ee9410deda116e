// Prefetch as a program sees it.

#include "redis/store/fleet.hpp"

namespace weir::testing {
namespace {

class PrefetchedPolicy : public Fleet {
 protected:
  static Limit prefetched(const Algorithm& algorithm) {
    return {.name = "total", .algorithm = algorithm, .prefetch = true};
  }
};

TEST_F(PrefetchedPolicy, NodesShareByWeight) {
  for (const std::uint32_t weight : {3, 4, 3}) {
    options.weight = weight;
    join({prefetched(token_bucket(1000, 1s))});
  }
  std::vector<int> admitted(3);
  for (auto time = 0ms; time < 4s; time += 5ms) {
    if (time == 2s) admitted.assign(3, 0);
    for (int node = 0; node < 3; ++node) admitted[node] += members[node].admits(node == 0 ? 20 : 4);
    clock.advance(5ms);
  }
  EXPECT_NEAR(admitted[0], 600, 60);
  EXPECT_NEAR(admitted[1], 800, 60);
  EXPECT_NEAR(admitted[2], 600, 60);
}

TEST_F(PrefetchedPolicy, PermitsThatWentBackUnusedCanBeTakenAgain) {
  for (const Algorithm& daily : {fixed_window(1000, 24h), token_bucket(1000, 24h)}) {
    Member& first = join({prefetched(daily)});
    Member& second = join({prefetched(daily)});
    int admitted = 0;
    for (int burst = 0; burst < 80; ++burst) {
      admitted += first.admits(10) + second.admits(10);
      clock.advance(220ms);
    }
    EXPECT_NEAR(admitted, 1000, 10) << to_string(daily.kind());
  }
}

TEST_F(PrefetchedPolicy, ARequestThatAnotherLimitRefusesCostsItNothing) {
  Member& node = join({prefetched(sliding_window(300, 1h)), {"user", fixed_window(100, 1h), {"user"}}});
  for (const char* user : {"a", "b", "c"}) EXPECT_EQ(node.admits(400, {.attrs = {{"user", user}}}), 100) << user;
  EXPECT_FALSE(node.ask({.attrs = {{"user", "d"}}}));
}

TEST_F(PrefetchedPolicy, APauseAResetAndAReloadTakeEffectAtOnceOnTheirNode) {
  Member& node = join({prefetched(fixed_window(1000, 1h))});
  EXPECT_EQ(node.admits(100), 100);
  node.engine.pause({"p"}, 1min);
  EXPECT_EQ(node.ask().reason(), Reason::paused);

  node.engine.reset({"p"});
  EXPECT_EQ(node.admits(100), 100);
  node.engine.reload({{"p", {prefetched(fixed_window(110, 1h))}}});
  EXPECT_EQ(node.admits(100), 10);
}

}  // namespace
}  // namespace weir::testing
