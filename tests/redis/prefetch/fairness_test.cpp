#include <gmock/gmock.h>

#include <numeric>
#include <random>
#include <vector>

#include "redis/prefetch/nodes.hpp"
#include "redis/prefetch/share.hpp"

namespace weir::redis {
namespace {

using ::testing::DoubleNear;
using ::testing::Pointwise;
using Seconds = std::chrono::duration<double>;
using Rates = std::vector<double>;

TEST(FairFraction, DividesByWeightWhatTheModestLeave) {
  EXPECT_DOUBLE_EQ(fair_fraction(3, {}, 1000), 1);
  EXPECT_DOUBLE_EQ(fair_fraction(3, {{4, 1000}, {3, 1000}}, 1000), 0.3);
  EXPECT_DOUBLE_EQ(fair_fraction(3, {{3, 1000}, {4, 100}}, 1000), 0.45);
  // The second is modest only once the first has left its part.
  EXPECT_DOUBLE_EQ(fair_fraction(1, {{1, 400}, {1, 100}}, 1000), 0.5);
  EXPECT_DOUBLE_EQ(fair_fraction(1, {{0, 1000}, {5, 0}, {5, -1}}, 1000), 1);
}

class Sharing : public Nodes, public ::testing::WithParamInterface<Algorithm> {
 protected:
  static constexpr auto step = 2ms;

  /// Each node tries at its rate, at random times. Gives the rates at which they pass.
  Rates run(const Rates& demands, Duration length) {
    Rates passed(demands.size());
    for (auto time = 0ms; time < length; time += step) {
      for (std::size_t index = 0; index < demands.size(); ++index) {
        if (demands[index] == 0) continue;
        const int tries = std::poisson_distribution<>(demands[index] * Seconds(step).count())(random_);
        passed[index] += static_cast<double>(nodes[index].passed(key, tries)) / Seconds(length).count();
        tried_ += index == 0 ? tries : 0;
        if (time % 50ms == 0ms) nodes[index].prefetcher.tick();
      }
      clock.advance(step);
    }
    return passed;
  }

  /// By the first node, since the last call.
  double tried() { return std::exchange(tried_, 0); }

  void add_nodes(const std::vector<std::uint32_t>& weights) {
    for (const std::uint32_t weight : weights) add_node(weight);
  }

  static double sum(const Rates& rates) { return std::accumulate(rates.begin(), rates.end(), 0.0); }

  Draw key = key_under(GetParam());

 private:
  std::mt19937 random_{1};
  int tried_ = 0;
};

TEST_P(Sharing, SaturatedNodesShareByWeightWhateverTheyAskFor) {
  add_nodes({3, 4, 3});
  const Rates demands{10'000, 700, 2000};
  run(demands, 2s);
  const Rates rates = run(demands, 2s);
  EXPECT_THAT(rates, Pointwise(DoubleNear(40), Rates{300, 400, 300}));
  EXPECT_GT(sum(rates), 950);
}

TEST_P(Sharing, ANodeThatWantsLessThanItsPartGetsIt) {
  add_nodes({3, 4, 3});
  const Rates demands{100, 5000, 5000};
  run(demands, 2s);
  tried();
  const Rates rates = run(demands, 2s);
  EXPECT_GT(rates[0] * 2, tried() * 0.9);
  EXPECT_NEAR(rates[1] / rates[2], 4.0 / 3, 0.1);
  EXPECT_GT(sum(rates), 930);
}

TEST_P(Sharing, ASilentNodesPartGoesToTheOthers) {
  add_nodes({3, 4, 3});
  run({2000, 2000, 2000}, 1800ms);
  run({2000, 0, 2000}, 1200ms);
  const Rates rates = run({2000, 0, 2000}, 1s);
  EXPECT_GT(rates[0], 460);
  EXPECT_GT(rates[2], 460);
}

TEST_P(Sharing, ANewcomerGetsItsPart) {
  add_nodes({1, 1});
  run({5000, 0}, 1s);
  run({5000, 1000}, 1s);
  EXPECT_THAT(run({5000, 1000}, 2s), Pointwise(DoubleNear(40), Rates{500, 500}));
}

TEST_P(Sharing, AFloodBarelyReachesRedis) {
  PrefetchingNode& node = add_node();
  run({10'000}, 1s);
  const std::uint64_t before = node.client.stats().calls;
  EXPECT_GT(run({10'000}, 2s)[0], 950);
  // A bucket that holds 10 ms of its rate has to be emptied several times in that.
  EXPECT_LT(node.client.stats().calls - before, GetParam().size() == 10 ? 2500 : 120);
}

// Nodes stock up, fall silent and then spend at once, which is how prefetch can bunch admissions.
TEST_P(Sharing, NoIntervalHoldsMoreThanTheLimitAllowsInATenthOfASecondLonger) {
  add_nodes({1, 1, 1});
  std::mt19937 random(2);
  std::vector<std::int64_t> totals{0};  // by the end of each 10 ms
  for (int slot = 0; slot < 400; ++slot) {
    totals.push_back(totals.back());
    for (PrefetchingNode& node : nodes)
      totals.back() += random() % 8 == 0 ? node.passed(key, 10 << random() % 5) : 0;
    clock.advance(10ms);
  }
  EXPECT_GT(totals.back(), GetParam().size() == 10 ? 500 : 2500);

  const auto most_in = [&](std::size_t slots, std::size_t stride) {
    std::int64_t most = 0;
    for (std::size_t first = 0; first + slots < totals.size(); first += stride) {
      most = std::max(most, totals[first + slots] - totals[first]);
    }
    return most;
  };
  switch (GetParam().kind()) {
    case Algorithm::Kind::token_bucket:
      for (const int slots : {1, 2, 10, 100, 300}) {
        EXPECT_LE(most_in(slots, 1), GetParam().size() + 10 * (slots - 1) + 100) << slots;
      }
      break;
    case Algorithm::Kind::fixed_window:
      EXPECT_LE(most_in(100, 100), 1000);
      break;
    case Algorithm::Kind::sliding_window:
      EXPECT_LE(most_in(90, 1), 1000);
      break;
    default:
      for (std::size_t window = 0; window < 400; window += 100) {
        EXPECT_LE(totals[window + 100] - totals[window + 10], 1000) << window;
      }
  }
}

INSTANTIATE_TEST_SUITE_P(, Sharing, limits_of_a_thousand_a_second(), name_of_limit);

}  // namespace
}  // namespace weir::redis
