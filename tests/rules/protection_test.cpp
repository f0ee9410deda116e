#include <gtest/gtest.h>

#include "routes/router.hpp"
#include "rules/samples.hpp"

namespace weir {
namespace {

using namespace std::chrono_literals;
using namespace samples;

std::optional<Breaker> breaker_of(const std::string& text) {
  return parse_rules(with_policy("breaker: " + text)).policies.at(0).breaker;
}

TEST(ProtectionRules, ABreakerHasDefaultsAndNeedsNoLimit) {
  EXPECT_EQ(breaker_of("true"), Breaker{});
  EXPECT_EQ(breaker_of("{}"), Breaker{});
  EXPECT_EQ(breaker_of("false"), std::nullopt);
  EXPECT_EQ(breaker_of("{min_calls: 5, window: 1min, failure_rate: 0.5%, slow_call: 2s, slow_rate: 80 %, "
                       "open_for: 30s, probes: 3}"),
            (Breaker{5, 1min, Portion{5000}, 2s, percent(80), 30s, 3}));
  EXPECT_TRUE(parse_rules("policies: {p: {breaker: true}}").policies.at(0).limits.empty());

  std::string crowded = "policies:\n  p:\n    breaker: true\n    limits:\n";
  for (int i = 0; i < 32; ++i) crowded += "      l" + std::to_string(i) + ": {token_bucket: 1/s}\n";
  expect_errors({{crowded, 36, "at most 31 limits"},
                 {with_policy("breaker:\n      probes: 1\n      failure_rate: 0%"), 6, "above 0%"},
                 {with_policy("breaker: {failure_rate: 101%}"), 4, "up to 100%"},
                 {with_policy("breaker: {failure_rate: 0.5}"), 4, "like 20% or 0.5%"},
                 {with_policy("breaker: {failure_rate: 0.00001%}"), 4, "finer than"},
                 {with_policy("breaker: {min_call: 5}"), 4, "did you mean \"min_calls\"?"},
                 {with_policy("breaker: {min_calls: 0}"), 4, "from 1"},
                 {with_policy("breaker: {open_for: 0s}"), 4, "from 1 ms"},
                 {with_policy("breaker: {probes: 1001}"), 4, "to 1000"},
                 {with_policy("breaker: {slow_rate: 50%}"), 4, "needs \"slow_call\""}});
}

TEST(ProtectionRules, AnAdaptiveRatesEndsAreCountsOrRates) {
  EXPECT_EQ(limit_of("concurrency: 20\nadaptive: {floor: 2, ceiling: 200}").adaptive, (Adaptive{2, 200}));
  EXPECT_EQ(limit_of("concurrency: 20\nadaptive: true").adaptive, Adaptive{});
  EXPECT_EQ(limit_of("token_bucket: 600/min\nadaptive: {floor: 60, ceiling: 100/s}").adaptive,
            (Adaptive{60, 6000}));
  EXPECT_EQ(limit_of("token_bucket: 1.5/s\nadaptive: {floor: 0.5/s, ceiling: 4}").adaptive, (Adaptive{1, 8}));
  EXPECT_EQ(
      limit_of("sliding_window: 9/s\nadaptive: {every: 1s, high: 90%, low: 50%, down: 50%, up: 110%}").adaptive,
      (Adaptive{1, std::nullopt, 1s, percent(90), percent(50), percent(50), percent(110)}));

  const std::string rate = "token_bucket: 100/s\n";
  expect_errors({{with_limit(rate + "adaptive: {floor: 0}"), 6, "1 or more"},
                 {with_limit(rate + "adaptive: {floor: 101}"), 6, "starts at 100"},
                 {with_limit(rate + "adaptive: {ceiling: 99/s}"), 6, "ceiling (99)"},
                 {with_limit(rate + "adaptive: {floor: 10/min}"), 6, "not a whole count"},
                 {with_limit(rate + "adaptive: {celing: 200}"), 6, "did you mean \"ceiling\"?"},
                 {with_limit(rate + "adaptive: {up: 20%}"), 6, "above 100%"},
                 {with_limit(rate + "adaptive: {down: 100%}"), 6, "below 100%"},
                 {with_limit(rate + "adaptive: {low: 90%}"), 6, "no more than `high`"},
                 {with_limit(rate + "adaptive: true\nshadow: true"), 6, "shadow"},
                 {with_limit(rate + "adaptive: true\nprefetch: true"), 6, "prefetch"},
                 {with_limit(rate + "adaptive: true\noverrides: [{when: {a: b}, burst: 1}]"), 6, "no overrides"},
                 {with_limit("token_bucket: 1000/d\nburst: 100000\nadaptive: true"), 7, "at its floor"},
                 {with_limit("concurrency: 5\nper: user\nadaptive: true"), 7, "no `per`"},
                 {with_limit("concurrency: 5\nadaptive: {every: 1s}"), 6, "slots follow latency"}});
}

TEST(ProtectionRules, AReserveLeavesSomethingForLowPriority) {
  const Limit limit = limit_of("token_bucket: 9/s\nshadow: true\nreserve: {high: 20%, normal: 30%}");
  EXPECT_TRUE(limit.shadow);
  EXPECT_EQ(limit.reserve.high, percent(20));
  EXPECT_EQ(limit.reserve.normal, percent(30));
  EXPECT_EQ(limit_of("leaky_bucket: 9/s\nqueue: 9\nreserve: 10%").reserve.high, percent(10));
  expect_errors({{with_limit("concurrency: 9\nreserve: {high: 60%, normal: 40%}"), 6, "less than 100%"},
                 {with_limit("concurrency: 9\nreserve: {low: 5%}"), 6, "low priority"},
                 {with_limit("concurrency: 9\nreserve: {hihg: 5%}"), 6, "did you mean \"high\"?"},
                 {with_limit("leaky_bucket: 9/s\nreserve: 5%"), 6, "needs `queue`"},
                 {with_limit("warm_up: 9/s\nover: 1s\nreserve: 5%"), 7, "warm_up"}});
}

TEST(ProtectionRules, SamplesAreNamedAndFitTogether) {
  const std::string keyed = "token_bucket: 5/s\nper: user\noverrides:\n";
  const Limit limit = limit_of(keyed +
                               "- {sample: 0.5%, name: trial, sliding_window: 5/s}\n"
                               "- {sample: 99.5%, name: control}");
  EXPECT_EQ(limit.overrides.at(0).sample, Portion{5000});
  EXPECT_EQ(limit.overrides.at(0).name, "trial");
  EXPECT_EQ(limit.overrides.at(1).algorithm, limit.algorithm);
  expect_errors({{with_limit(keyed + "- {sample: 60%, name: a}\n- {sample: 41%, name: b}"), 9, "add up"},
                 {with_limit(keyed + "- {sample: 1%, name: a}\n- {sample: 1%, name: a}"), 9, "two overrides"},
                 {with_limit(keyed + "- {sample: 1%, name: default}"), 8, "\"default\""},
                 {with_limit(keyed + "- {sample: 1%, burst: 1}"), 8, "needs a `name`"},
                 {with_limit("token_bucket: 5/s\noverrides: [{sample: 1%, name: a}]"), 6, "needs `per`"}});
}

TEST(ProtectionRules, ATimezoneServesSchedulesAndCalendarWindows) {
  constexpr auto monday = std::chrono::sys_days{std::chrono::year{2026} / 1 / 5};
  const Limit daily = limit_of("fixed_window: 9/d\nduring: Mon 09:00-10:00\ntimezone: Asia/Shanghai");
  EXPECT_EQ(daily.algorithm.options().timezone, time_zone("Asia/Shanghai"));
  EXPECT_TRUE(daily.during->contains(monday + 1h));
  EXPECT_TRUE(limit_of("token_bucket: 9/s\nduring: [Sun, Mon 9:00-10:00]").during->contains(monday + 9h));
  EXPECT_TRUE(limit_of("fixed_window: 9/h\nalign: first_request\nduring: Mon\ntimezone: Asia/Tokyo")
                  .during->contains(monday - 1h));

  const Limit heirs = limit_of(
      "token_bucket: 9/s\ntimezone: Asia/Shanghai\noverrides:\n"
      "- {during: 09:00-10:00, fixed_window: 1/d}\n"
      "- {during: 09:00-10:00, timezone: Europe/Berlin, burst: 1}");
  EXPECT_TRUE(heirs.overrides.at(0).during->contains(monday + 1h));
  EXPECT_EQ(heirs.overrides.at(0).algorithm.options().timezone, time_zone("Asia/Shanghai"));
  EXPECT_TRUE(heirs.overrides.at(1).during->contains(monday + 8h));

  expect_errors(
      {{with_limit("token_bucket: 9/s\ntimezone: UTC"), 6, "there is neither"},
       {with_limit("token_bucket: 9/s\nduring: Mno-Fri"), 6, "did you mean \"Mon\"?"},
       {with_limit("token_bucket: 9/s\noverrides: [{during: Mon, timezone: UTC}]"), 6, "changes nothing"}});
}

TEST(ProtectionRules, ARouteNeedsAReleaseForABreakerButNothingForAShadow) {
  const Rules rules = parse_rules(R"(
policies:
  guarded: {breaker: true}
  trial: {limits: {a: {concurrency: 1, per: user, shadow: true}}}
routes:
  - {path: /a, policy: guarded}
  - {path: /b, policy: trial, attrs: {user: header.user}}
  - {path: /c, policy: trial}
)");
  const auto& routes = rules.router->routes;
  EXPECT_TRUE(routes.at(0).needs_release);
  EXPECT_FALSE(routes.at(1).needs_release);
  EXPECT_FALSE(routes.at(1).attrs.at(0).needed);
}

}  // namespace
}  // namespace weir
