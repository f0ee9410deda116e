#include <gtest/gtest.h>

#include "server/alerts/evaluator.hpp"
#include "weir/rules.hpp"

namespace weir::server::alerts {
namespace {

using namespace std::chrono_literals;

rules::Alerts alerts_of(const std::string& yaml) {
  return *parse_rules("policies: {p: {limits: {a: {token_bucket: 1/s}}}}\n" + yaml).alerts;
}

/// A node with the policy "p", read once a second.
struct Story {
  explicit Story(const std::string& yaml = {}) : settings(alerts_of(yaml)) {}

  /// Such as "+refusals@3 -refusals@95 ", with the seconds since the story began.
  std::string pass(int seconds, std::uint64_t allowed_each = 0, std::uint64_t refused_each = 0) {
    std::string told;
    for (int second = 0; second < seconds; ++second) {
      reading.now += 1s;
      for (PolicyStats& policy : reading.engine.policies) {
        policy.decisions[0].count += allowed_each;
        policy.decisions[1].count += refused_each;
      }
      for (const Change& change : evaluator.update(settings, reading)) {
        told += (change.firing ? '+' : '-') + std::string(change.alert.name()) + '@' +
                std::to_string(reading.now / 1s) + ' ';
      }
    }
    return told;
  }
  PolicyStats& policy() { return reading.engine.policies[0]; }

  rules::Alerts settings;
  Reading reading{.engine = {{{"p", {{Reason::none, "", 0}, {Reason::rate, "a", 0}}}}}};
  Evaluator evaluator;
};

TEST(Alerts, RefusalsStartAboveFivePercentAndEndOnceTheyHaveLeftTheWindow) {
  Story story;
  EXPECT_EQ(story.pass(100, 95, 5), "");
  EXPECT_EQ(story.pass(100, 0, 100), "+refusals@101 ");
  EXPECT_EQ(story.evaluator.firing().at(0).summary,
            "policy \"p\" refused 395 of 6000 requests (6.58%) within 1min, which is above 5%");
  EXPECT_EQ(story.pass(200), "-refusals@290 ");
  EXPECT_TRUE(story.evaluator.firing().empty());
}

TEST(Alerts, RefusalsNeedEnoughRequestsToStartButNotToGoOn) {
  Story story;
  EXPECT_EQ(story.pass(1, 0, 19), "");
  EXPECT_EQ(story.pass(1, 0, 1), "+refusals@2 ");
  for (int turn = 0; turn < 20; ++turn) EXPECT_EQ(story.pass(40) + story.pass(1, 0, 1), "");
}

TEST(Alerts, AShareThatHoversDoesNotFlap) {
  Story story("alerts: {refusals: {window: 1s}}");
  EXPECT_EQ(story.pass(1, 949, 51), "+refusals@1 ");
  for (int turn = 0; turn < 5; ++turn) EXPECT_EQ(story.pass(100, 951, 49) + story.pass(1, 949, 51), "");
  for (int turn = 0; turn < 5; ++turn) EXPECT_EQ(story.pass(25, 1000) + story.pass(1, 0, 1000), "");
}

TEST(Alerts, CallersWhoLeaveAreNotRefused) {
  Story story;
  story.policy().decisions[1].reason = Reason::cancelled;
  EXPECT_EQ(story.pass(10, 10, 100), "");
}

TEST(Alerts, APolicyCanHaveItsOwnShareOrNone) {
  Story story("alerts: {refusals: {above: 1%, policies: {p: 50%}}}");
  EXPECT_EQ(story.pass(1, 50, 50), "");
  EXPECT_EQ(story.pass(1, 0, 50), "+refusals@2 ");
  story.settings = alerts_of("alerts: {refusals: {policies: {p: Off}}}");
  EXPECT_EQ(story.pass(10, 0, 50), "-refusals@3 ");
}

TEST(Alerts, OneEndsWithItsPolicy) {
  Story story;
  EXPECT_EQ(story.pass(1, 0, 50), "+refusals@1 ");
  const EngineStats before = std::exchange(story.reading.engine, {});
  EXPECT_EQ(story.pass(100), "-refusals@2 ");
  story.reading.engine = before;
  story.policy().decisions[1].count = 0;
  EXPECT_EQ(story.pass(10, 50), "");
}

TEST(Alerts, TheStoreIsDownWhenItIsAwayOrFailsCallsForLongEnough) {
  Story story;
  RedisStats& redis = story.reading.redis.emplace();
  EXPECT_EQ(story.pass(2), "");
  redis.connected = true;
  EXPECT_EQ(story.pass(8), "");
  redis.connected = false;
  EXPECT_EQ(story.pass(10), "+store_down@13 ");
  redis.connected = true;
  for (int turn = 0; turn < 10; ++turn, ++redis.degraded) EXPECT_EQ(story.pass(10), "");
  EXPECT_EQ(story.pass(100), "-store_down@152 ");
}

TEST(Alerts, ABreakerIsOpenUntilItHasStayedClosed) {
  Story story;
  story.policy().breaker = BreakerState::closed;
  EXPECT_EQ(story.pass(10), "");
  ++story.policy().breaker_openings;
  EXPECT_EQ(story.pass(10), "+breaker_open@11 ");
  story.policy().breaker = BreakerState::half_open;
  EXPECT_EQ(story.pass(80), "");
  story.policy().breaker = BreakerState::closed;
  EXPECT_EQ(story.pass(100), "-breaker_open@131 ");
}

TEST(Alerts, LoadMustLastAMinute) {
  Story story;
  story.reading.load = {.cpu = 1};
  EXPECT_EQ(story.pass(59), "");
  story.reading.load = {.cpu = 0.9, .memory = 0.9};
  EXPECT_EQ(story.pass(41), "");
  story.reading.load = {.memory = 0.91};
  EXPECT_EQ(story.pass(100), "+high_load@161 ");
  story.settings = alerts_of("alerts: off");
  EXPECT_EQ(story.pass(100, 0, 100), "-high_load@201 ");
}

TEST(AlertRules, AWebhookIsAnyHttpUrl) {
  EXPECT_EQ(alerts_of("alerts: {webhook: 'HTTPS://hooks.example/a/b/?c=d@e'}").webhook->url,
            (detail::WebUrl{true, "hooks.example", 443, "/a/b/?c=d@e"}));
  EXPECT_EQ(alerts_of("alerts: {webhook: {url: 'http://[::1]:81'}}").webhook->url,
            (detail::WebUrl{false, "::1", 81, ""}));
  EXPECT_FALSE(alerts_of("alerts: {webhook: '${WEIR_NO_SUCH_HOOK:-off}'}").webhook);
}

TEST(AlertRules, MistakesAreNamedAndNoSecretIs) {
  for (const auto& [yaml, cause] : std::vector<std::pair<std::string, std::string>>{
           {"{refusal: 5%}", "did you mean \"refusals\""},
           {"{refusals: 0.05}", "20%"},
           {"{refusals: 100%}", "nothing is above"},
           {"{refusals: {window: 0}}", "from 1s to 1d"},
           {"{refusals: {policies: {q: off}}}", "unknown policy \"q\""},
           {"{store_down: 5%}", "on or off"},
           {"{store_down: {above: 5%}}", "unknown key \"above\""},
           {"https://h/hunter2", "or a map"},
           {"{log: 'https://h/hunter2'}", "on or off"},
           {"{'https://h/hunter2'}", "with no value"},
           {"{webhook: h/hunter2}", "not a URL"},
           {"{webhook: 'https://me:hunter2@h/'}", "not a URL"},
           {"{webhook: 'https://h:0/hunter2'}", "not a URL"},
           {"{webhook: https://h/a,hunter2}", "in quotes"},
           {"{webhook: {url: 'https://h', token: 'hunter2 x'}}", "one word"},
           {"{webhook: {url: 'http://h/hunter2', ca_file: ca.pem}}", "not https"},
           {"{webhook: {url: 'https://h/hunter2', ca_file: no-such.pem}}", "not a file"}}) {
    try {
      alerts_of("alerts: " + yaml);
      ADD_FAILURE() << yaml;
    } catch (const InvalidRule& error) {
      const std::string message = error.what();
      EXPECT_TRUE(message.starts_with("rules:2: ") && message.find(cause) != message.npos) << message;
      EXPECT_EQ(message.find("hunter2"), message.npos) << message;
    }
  }
}

}  // namespace
}  // namespace weir::server::alerts
