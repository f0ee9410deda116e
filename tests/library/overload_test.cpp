#include <gtest/gtest.h>

#include "engine/estimators.hpp"
#include "overload/scenarios.hpp"

namespace weir::overload {
namespace {

void expect_goals(const Scenario& scenario, const Run& run, double left_out) {
  for (std::size_t phase = 1; phase < scenario.phases.size(); ++phase) {
    EXPECT_GE(run.score(phase, left_out).goodput, least_goodput) << scenario.phases[phase].name;
    EXPECT_LE(run.score(phase, left_out).p99, most_p99) << scenario.phases[phase].name;
  }
}

TEST(Overload, AnAdaptiveLimitKeepsGoodputAndLatency) {
  expect_goals(headline(), overload::Run(headline(), adaptive_limit(headline_slots, 1000)), 0);
}

TEST(Overload, NoLimitLosesGoodputAndAFixedOneLosesLatency) {
  Scenario scenario = headline();
  for (Phase& phase : scenario.phases) phase.seconds = 8;
  EXPECT_LT(overload::Run(scenario, std::nullopt).score(2).goodput, 0.05);
  EXPECT_GT(overload::Run(scenario, fixed_limit(headline_slots)).score(2).p99, most_p99);
}

TEST(Overload, ItFollowsEveryChangeFromAColdStart) {
  const Scenario scenario = with_every_change({.workers = 8, .latency = 1}, 4000, true);
  expect_goals(scenario, overload::Run(scenario, adaptive_limit(200, 1000)), settling);
}

TEST(Overload, AReserveThatNobodyUsesDoesNotHoldItBack) {
  Scenario scenario = headline();
  scenario.workers = 12;
  Limit limit = adaptive_limit(headline_slots, 1000);
  limit.reserve.high = percent(50);
  expect_goals(scenario, overload::Run(scenario, limit), settling);
}

TEST(Overload, FiveMinutesOfItDoNotRaiseTheBaselineOfSeveralNodes) {
  const Scenario scenario{.workers = 24,
                          .latency = 0.25,
                          .phases = {{"start", 10, 0.5}, {"four minutes", 240, 5}, {"the fifth", 60, 5}},
                          .nodes = 2};
  expect_goals(scenario, overload::Run(scenario, adaptive_limit(20, 1000)), 0);
}

/// Ends a call each millisecond.
class Gradients : public ::testing::Test {
 protected:
  /// `latency` is given the calls in flight, which are as many as are wanted and allowed.
  template <class Latency>
  std::int64_t after(int seconds, std::int64_t wanted, Outcome outcome, Latency latency) {
    for (int call = 0; call < seconds * 1000; ++call) {
      const std::int64_t in_flight = std::min(wanted, gradient_.limit());
      gradient_.observe(now_ += 1000, outcome, latency(in_flight), in_flight);
      if (gradient_.limit() < 5 || gradient_.limit() > 200) return -1;
    }
    return gradient_.limit();
  }

  static detail::Micros steady(std::int64_t /*in_flight*/) { return 10'000; }

  detail::Micros now_ = 0;
  detail::Gradient gradient_{{5, 200}, 40};
};

TEST_F(Gradients, StayWithinTheirEndsAndRecover) {
  EXPECT_EQ(after(300, 1000, Outcome::failed, [](auto) { return 5'000'000; }), 5);
  after(20, 1000, Outcome::ok, steady);
  EXPECT_EQ(after(5, 50, Outcome::ok, steady), 200);
  gradient_.reconfigure({5, 100});
  EXPECT_EQ(gradient_.limit(), 100);
}

TEST_F(Gradients, IdlingMovesNothingWhateverTheLatency) {
  EXPECT_EQ(after(150, 3, Outcome::ok, steady), 40);
  EXPECT_EQ(after(150, 3, Outcome::ok, [](auto) { return 900'000; }), 40);
}

TEST_F(Gradients, FastFailuresAreNotGoodLatency) {
  after(5, 3, Outcome::ok, steady);
  EXPECT_EQ(after(20, 1000, Outcome::failed, [](auto) { return 100; }), 40);
}

}  // namespace
}  // namespace weir::overload
