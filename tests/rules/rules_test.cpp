#include "weir/rules.hpp"

#include <gtest/gtest.h>

#include <cstdlib>
#include <string>
#include <vector>

#include "rules/samples.hpp"
#include "weir/engine.hpp"

namespace weir {
namespace {

using namespace std::chrono_literals;
using namespace samples;
using testing::IsNotSubstring;
using testing::IsSubstring;
using Kind = Algorithm::Kind;
using Strings = std::vector<std::string>;

TEST(Rules, ReadsEachAlgorithmAndOption) {
  const Algorithm bucket = limit_of("token_bucket: 10/5s\nburst: 20").algorithm;
  EXPECT_EQ(bucket.kind(), Kind::token_bucket);
  EXPECT_EQ(bucket.count(), 10);
  EXPECT_EQ(bucket.period().length(), 5s);
  EXPECT_EQ(bucket.options().burst, 20);
  EXPECT_EQ(limit_of("queue: 3\nleaky_bucket: 5/s").algorithm.options().queue, 3);
  EXPECT_EQ(limit_of("fixed_window: 5/h\nalign: First_Request").algorithm.options().align, Align::first_request);
  EXPECT_EQ(limit_of("sliding_window: 5/s\nmargin: 50ms").algorithm.options().margin, 50ms);
  EXPECT_EQ(limit_of("sliding_counter: 5/s").algorithm.kind(), Kind::sliding_counter);
  EXPECT_EQ(limit_of("warm_up: 5/s\nover: 1min").algorithm.options().over, 1min);
  EXPECT_EQ(limit_of("concurrency: 5\nlease: 2s").algorithm.options().lease, 2s);
}

TEST(Rules, ReadsKeysAndConditionsAsText) {
  const Limit limit =
      limit_of("token_bucket: 1/s\nper: [user, ip]\nif_missing: share\nwhen: {land: [NO, 007, 1.10]}");
  EXPECT_EQ(limit.per, (Strings{"user", "ip"}));
  EXPECT_EQ(limit.if_missing, IfMissing::share);
  EXPECT_EQ(limit.when.at(0).any_of, (Strings{"NO", "007", "1.10"}));
  EXPECT_EQ(limit_of("concurrency: 1\nwhen: {agent: 'a, b'}").when.at(0).any_of, Strings{"a, b"});
}

TEST(Rules, AMapIsOneConditionAndAListIsSeveral) {
  const Policy policy =
      parse_rules(with_policy("exempt: {a: x, b: y}\n    block: [{a: x}, {b: y}]")).policies.at(0);
  EXPECT_EQ(policy.exempt.size(), 1U);
  EXPECT_EQ(policy.exempt.at(0).size(), 2U);
  EXPECT_EQ(policy.block.size(), 2U);
}

TEST(Rules, AnEmptyBlockListBlocksNobody) {
  for (const char* block : {"block: {}", "block: []", "block: {user: []}"}) {
    Engine engine(parse_rules(with_policy(block)).policies);
    EXPECT_TRUE(engine.decide({.policy = "p", .attrs = {{"user", "u"}}})) << block;
  }
}

TEST(Rules, AnOverrideKeepsWhatItDoesNotChange) {
  const std::string overrides =
      "overrides:\n- {when: {plan: a}, burst: 50}\n- {when: {plan: b}, token_bucket: 9/h}";
  Engine engine(parse_rules(with_limit("token_bucket: 1/h\nburst: 5\nper: plan\n" + overrides)).policies);
  EXPECT_EQ(engine.decide({.policy = "p", .attrs = {{"plan", "a"}}}).remaining(), 49);
  EXPECT_EQ(engine.decide({.policy = "p", .attrs = {{"plan", "b"}}}).remaining(), 4);
  EXPECT_EQ(limit_of("warm_up: 5/s\nover: 9s\noverrides: [{when: {a: b}, warm_up: 7/s, name: n}]").overrides.size(),
            1U);
}

TEST(Rules, ReadsTheMemoryCaps) {
  const Rules rules = parse_rules(with_policy("") + "store: memory\nmemory: {max_keys: 500, max_bytes: 64MiB}");
  EXPECT_EQ(rules.redis.memory.max_keys, 500U);
  EXPECT_EQ(rules.redis.memory.max_bytes, 64U << 20U);
}

TEST(Rules, OwnKeysBeatMergedOnesAndEarlierMergesBeatLater) {
  const std::string anchors =
      "x-one: &one {token_bucket: 1/s, burst: 2}\nx-two: &two {token_bucket: 9/s, per: ip}\n";
  const Limit limit = parse_rules(anchors + with_limit("<<: [*one, *two]\nburst: 3")).policies.at(0).limits.at(0);
  EXPECT_EQ(limit.algorithm.count(), 1);
  EXPECT_EQ(limit.algorithm.options().burst, 3);
  EXPECT_EQ(limit.per, Strings{"ip"});
}

TEST(Rules, ExpandsTheEnvironment) {
  setenv("WEIR_TEST_COUNT", "7", 1);
  EXPECT_EQ(limit_of("token_bucket: ${WEIR_TEST_COUNT}/s").algorithm.count(), 7);
  EXPECT_EQ(limit_of("token_bucket: ${WEIR_TEST_UNSET:-3}/s").algorithm.count(), 3);
  EXPECT_EQ(limit_of("concurrency: 1\nwhen: {a: '$${b}$'}").when.at(0).any_of, Strings{"${b}$"});
}

TEST(Rules, ReadsTheStoreAndItsSettings) {
  EXPECT_EQ(parse_rules(with_policy("")).store, "memory");
  EXPECT_EQ(parse_rules(with_policy("") + "store: Memory").store, "memory");

  const Rules rules = parse_rules(with_policy("") + R"(store: redis+cluster://:p%40ss@a,b:7000
redis: {prefix: shop, timeout: 25ms, hash_tags: 8, remember_refusals: False, ca_file: ca.pem, key_file: /k.pem}
memory: {max_keys: 500})",
                                  "etc/rules.yaml");
  EXPECT_EQ(rules.store, "redis+cluster://:p%40ss@a,b:7000");
  EXPECT_EQ(rules.store_origin, "etc/rules.yaml:5");
  EXPECT_EQ(rules.redis_origin, "etc/rules.yaml:6");
  EXPECT_EQ(rules.redis.prefix, "shop");
  EXPECT_EQ(rules.redis.timeout, 25ms);
  EXPECT_EQ(rules.redis.hash_tags, 8U);
  EXPECT_FALSE(rules.redis.remember_refusals);
  EXPECT_EQ(rules.redis.ca_file, "etc/ca.pem");
  EXPECT_EQ(rules.redis.cert_file, "");
  EXPECT_EQ(rules.redis.key_file, "/k.pem");
  EXPECT_EQ(rules.redis.memory.max_keys, 500U);
}

TEST(Rules, ReadsHowALimitUsesASharedStore) {
  EXPECT_EQ(limit_of("token_bucket: 1/s\nscope: node").scope, Scope::node);
  EXPECT_EQ(limit_of("token_bucket: 1/s\nscope: shared").scope, Scope::shared);
  EXPECT_TRUE(limit_of("token_bucket: 1/s\nprefetch: true").prefetch);
  EXPECT_FALSE(limit_of("concurrency: 1\nprefetch: false").prefetch);
  for (const auto& [word, mode] : {std::pair{"local", OnStoreFailure::local},
                                   {"allow", OnStoreFailure::allow},
                                   {"DENY", OnStoreFailure::deny}}) {
    const Rules rules = parse_rules(with_policy(std::string("on_store_failure: ") + word));
    EXPECT_EQ(rules.policies.at(0).on_store_failure, mode);
  }
}

TEST(Rules, MistakesAboutTheStoreNameTheirLine) {
  expect_errors({{"store: redis", 1, "redis://HOST"},
                 {"store:", 1, "has no value"},
                 {"redis:\n  timout: 1s", 2, "did you mean \"timeout\"?"},
                 {"redis:\n  timeout: 100", 2, "unit"},
                 {"redis:\n  timeout: 0", 2, "from 1ms to 1min"},
                 {"redis:\n  timeout: 61s", 2, "from 1ms to 1min"},
                 {"redis:\n  hash_tags: 0", 2, "from 1 to 16384"},
                 {"redis:\n  hash_tags: 4294967297", 2, "from 1 to 16384"},
                 {"redis:\n  ca_file: ''", 2, "is empty"},
                 {with_limit("token_bucket: 1/s\nscope: nod"), 6, "did you mean \"node\"?"},
                 {with_limit("token_bucket: 1/s\nprefetch: 10"), 6, "prefetch cannot be"},
                 {with_limit("concurrency: 1\nprefetch: true"), 6, "prefetch"},
                 {with_policy("on_store_failure: open"), 4, "on_store_failure cannot be"}});
}

TEST(Rules, NoMessageQuotesAPassword) {
  setenv("WEIR_TEST_STORE", "redis://:hunter2@cache", 1);
  for (const std::string& yaml : Strings{
           "store: :hunter2@cache", "store: redis://:hunter2${@h", "store: redis://:a${hunter2}b@h",
           "store: [redis://:hunter2@h]", "store: !redis://:hunter2@h", "store: *hunter2",
           "store: \"redis://:a\\~hunter2@h\"", "redis://:hunter2@h: store", "x-a: 1\nstore:redis://:hunter2@h",
           "{store: redis://:a,hunter2,b@h}", "redis: ${WEIR_TEST_STORE}", "redis: {redis://:hunter2@h}",
           "redis: {timeout: '${WEIR_TEST_STORE}'}", "redis: {timeout: 'redis://h?password=hunter2'}",
           "redis: {hash_tags: 'redis://:hunter2" + std::string(100, 'x') + "@h'}",
           with_limit("token_bucket: ${WEIR_TEST_STORE}"), with_policy("on_store_failure: ${WEIR_TEST_STORE}")}) {
    const std::string error = error_in(yaml);
    EXPECT_PRED_FORMAT2(IsSubstring, "f:", error) << yaml;
    EXPECT_PRED_FORMAT2(IsNotSubstring, "hunter2", error) << yaml;
    EXPECT_PRED_FORMAT2(IsNotSubstring, "~", error) << yaml;
  }
  EXPECT_PRED_FORMAT2(IsSubstring, "WEIR_TEST_UNSET", error_in("store: redis://:${WEIR_TEST_UNSET}@h"));
  EXPECT_PRED_FORMAT2(IsNotSubstring, "hunter2", error_from([] { load_rules("redis://:hunter2@h"); }));
}

TEST(Rules, ReadsAFileAsEditorsSaveIt) {
  const std::string text =
      "---\r\n# note\r\npolicies:\r\n\r\n  p:\r\n    limits:\r\n      a:\r\n        concurrency: 4\r\n";
  std::string utf16 = "\xFF\xFE";
  for (const char letter : text) utf16 += {letter, '\0'};
  std::string lone_cr = text;
  std::erase(lone_cr, '\n');
  for (const std::string& yaml : {text, lone_cr, "\xEF\xBB\xBF" + text, text + "...\r\n", utf16}) {
    EXPECT_EQ(parse_rules(yaml).policies.at(0).limits.at(0).algorithm.count(), 4);
  }
}

TEST(Rules, TakesWhatOnlyLooksLikeAMistake) {
  EXPECT_EQ(parse_rules(with_policy("block: {build: 10.0.19041.1}") + "---\n").policies.at(0).block.size(), 1);
  EXPECT_EQ(limit_of("token_bucket: 16.67/s\nburst: 20").algorithm.count(), 1667);
  EXPECT_EQ(limit_of("token_bucket: 0.125/s").algorithm.count(), 1);
}

TEST(Rules, AnUnknownWordGetsTheNearestValidOne) {
  expect_errors({
      {"polices: {}", 1, "did you mean \"policies\"?"},
      {with_policy("exmpt: {a: b}"), 4, "did you mean \"exempt\"?"},
      {with_limit("tokenbucket: 1/s"), 5, "did you mean \"token_bucket\"?"},
      {with_limit("token_bucket: 1/s\nbrust: 2"), 6, "did you mean \"burst\"?"},
      {with_limit("per: ip\ntoken_bucket: 1/houre"), 6, "unknown unit \"houre\"; did you mean \"hour\"?"},
      {with_limit("token_bucket: 1/s\nper: ip\nif_missing: skp"), 7, "did you mean \"skip\"?"},
      {with_limit("fixed_window: 1/d\ntimezone: europe/berlin"), 6, "did you mean \"Europe/Berlin\"?"},
  });
}

TEST(Rules, AMistakeNamesItsLineAndCause) {
  const std::string bucket = "token_bucket: 1/s\n";
  expect_errors({
      {with_limit("per: ip"), 4, "needs an algorithm"},
      {with_limit(bucket + "concurrency: 1"), 6, "second algorithm"},
      {with_limit(bucket + "queue: 1"), 6, "queue"},
      {with_limit(bucket + "burst: 1.5"), 6, "not a whole number"},
      {with_limit(bucket + "burst: [1]"), 6, "takes a single value, not a list"},
      {with_limit(bucket + "per: cost"), 6, "cost"},
      {with_limit(bucket + "per: ip, user"), 6, "write a list as [a, b]"},
      {with_policy("block:\n      user: eve, mallory"), 5, "write a list as [a, b]"},
      {with_limit(bucket + "if_missing: skip"), 6, "needs \"per\""},
      {with_limit(bucket + "when: {}"), 6, "names no attribute"},
      {with_limit(bucket + "overrides:\n- {burst: 2}"), 7, "needs \"when\""},
      {with_limit(bucket + "overrides:\n- {when: {a: b}}"), 7, "changes nothing"},
      {with_limit(bucket + "overrides:\n- {when: {a: b}, warm_up: 1/s}"), 7, "over"},
      {with_limit("token_bucket: 1/367d"), 5, "366"},
      {with_limit("warm_up: 1/s"), 4, "over"},
      {with_limit("concurrency: 1\nlease: 30"), 6, "needs a unit"},
      {with_limit("fixed_window: 1/d\ntimezone: ../zoneinfo/UTC"), 6, "unknown time zone"},
      {with_limit("sliding_window: 1/s") + "      b: {leaky_bucket: 1/s, queue: 1}", 6, "wait"},
      {with_policy("block: {ip: 10.0.0.0/8 192.168.0.0/16}"), 4, "not a valid CIDR"},
      {with_policy("block: {ip: 10.0.0.1 10.0.0.2}"), 4, "not one valid address"},
      {with_policy("block: {ip: 10.0.0.256}"), 4, "not one valid address"},
      {with_policy("block: {user: -mallory -eve}"), 4, "each dash needs a space"},
      {with_limit("token_bucket: 1/s\nper: user ip"), 6, "has a space"},
      {with_limit("token_bucket: 1/s\nper: costs"), 6, "own words"},
      {with_limit("fixed_window: 10.000/day"), 5, "thousands"},
      {with_limit("fixed_window: 1.500/day"), 5, "thousands"},
      {with_limit("token_bucket: 16.67/s"), 5, "1667 through at once"},
      {with_limit("sliding_window: 1/s\nqueue: 3"), 6, "`wait`"},
      {with_limit("token_bucket: ${WEIR_TEST_UNSET}"), 5, "\"WEIR_TEST_UNSET\" is not set"},
      {with_policy("block:\n      ip:\n      - 10.0.0.0/8\n      - 10.0.0.0/33"), 7, "10.0.0.0/33"},
      {with_policy("block: {user: jos\xE9}"), 4, "UTF-8"},
      {with_policy("") + "memory: {max_bytes: 512}", 5, "1MiB or more"},
      {with_policy("") + "memory: {max_keys: 0}", 5, "1 or more"},
  });
}

TEST(Rules, BrokenOrHalfWrittenYamlIsRefused) {
  expect_errors({
      {"", 1, "empty"},
      {"# nothing yet\n", 1, "empty"},
      {"store: memory\n", 1, "no \"policies\""},
      {"policies:\n", 1, "has no value"},
      {"policies: {}\n", 1, "is empty"},
      {"policies:\n  p: {}\n", 2, "limit"},
      {"policies:\n  p:\n    limits:\n", 3, "has no value"},
      {"- policies\n", 1, "not a list"},
      {"policies:\n\tp: 1\n", 2, "tabs"},
      {with_policy("block: {user: [a, b"), 4, "not closed"},
      {with_limit("token_bucket: 1/s\nper: \"user"), 6, "quote is never closed"},
      {with_policy("limits: {}"), 4, "given twice; it is also on line 3"},
      {with_policy("") + "---\n" + with_policy(""), 5, "second YAML document"},
      {"\n,policies", 2, "stray comma"},
      {with_policy("block: {host: *.test}"), 4, "in quotes"},
      {with_policy("block: {plan: !gold }"), 4, "in quotes"},
      {with_policy("block: {user: ${NAME}}"), 4, "in quotes"},
      {with_policy("<<: 1"), 4, "takes a map"},
      {"x-a: &a [*a]", 1, "inside its own anchor"},
  });
}

TEST(Rules, AFilePastALimitOfSizeIsRefused) {
  std::string doubling = "x-0: &a0 [a, a]\n";
  for (int i = 1; i < 64; ++i) {
    const std::string number = std::to_string(i);
    const std::string previous = std::to_string(i - 1);
    doubling.append("x-").append(number).append(": &a").append(number);
    doubling.append(" [*a").append(previous).append(", *a").append(previous).append("]\n");
  }
  std::string copies = "x-a: &a " + std::string(100'000, 'a') + "\nx-b: [*a";
  for (int i = 0; i < 1000; ++i) copies += ", *a";

  expect_errors({{doubling, 18, "1000000 values at most"},
                 {copies + "]", 2, "64 MiB of text at most"},
                 {std::string(1000, '[') + std::string(1000, ']'), 1, "32 deep at most"}});
  EXPECT_PRED_FORMAT2(IsSubstring, "values at most", error_in(std::string(1'000'001, '[')));
  EXPECT_EQ(error_in(std::string((16U << 20U) + 1, '#')), "f: a rules file may be 16 MiB at most");
}

TEST(Rules, ReadsManyPoliciesAndLongLists) {
  std::string yaml = with_policy("block:\n      user:");
  for (int i = 0; i < 10'000; ++i) yaml.append("      - u").append(std::to_string(i)).append("\n");
  for (int i = 0; i < 1000; ++i)
    yaml.append("  p").append(std::to_string(i)).append(": {limits: {a: {concurrency: 1}}}\n");
  Engine engine(parse_rules(yaml).policies);
  EXPECT_EQ(engine.decide({.policy = "p", .attrs = {{"user", "u9999"}}}).reason(), Reason::blocked);
  EXPECT_TRUE(engine.decide({.policy = "p999"}));
}

TEST(Rules, AFileThatCannotBeReadSaysWhy) {
  EXPECT_EQ(error_from([] { load_rules("absent.yaml"); }),
            "absent.yaml: cannot read the rules: No such file or directory");
  EXPECT_EQ(error_from([] { load_rules("."); }), ".: cannot read the rules: Is a directory");
}

TEST(Rules, TheExampleRefusesASixthCheckoutMadeByHand) {
  ManualClock clock;
  Engine engine(load_rules(WEIR_EXAMPLE_RULES).policies, MemoryStore({.clock = &clock}));
  for (int call = 1; call <= 6; ++call, clock.advance(2s)) {
    EXPECT_EQ(engine.decide({.policy = "checkout", .attrs = {{"user", "42"}}}).allowed(), call < 6);
  }
}

TEST(Rules, WindowsFollowTheCalendarOfTheirZone) {
  using std::chrono::sys_days;
  const auto utc = [](std::chrono::year_month_day date, Duration time) { return Time{sys_days{date}} + time; };
  struct Window {
    std::string rate;
    std::string zone;
    Time start;
    Duration length;
  };
  const std::initializer_list<Window> windows{
      {"1/day", "Asia/Kolkata", utc(2024y / 1 / 1, 18h + 30min), 24h},
      {"1/day", "America/New_York", utc(2024y / 3 / 10, 5h), 23h},
      {"1/day", "America/New_York", utc(2024y / 11 / 3, 4h), 25h},
      {"1/day", "America/Sao_Paulo", utc(2018y / 11 / 4, 3h), 23h},  // it had no midnight
      {"1/day", "America/Havana", utc(2023y / 11 / 5, 4h), 25h},     // it had two
      {"1/week", "UTC", utc(2024y / 1 / 1, 0h), 7 * 24h},
      {"1/week", "Europe/Berlin", utc(2024y / 3 / 24, 23h), (7 * 24h) - 1h},
      {"1/month", "UTC", utc(2024y / 2 / 1, 0h), 29 * 24h},
      {"1/month", "Europe/Berlin", utc(2024y / 9 / 30, 22h), (31 * 24h) + 1h},
  };
  for (const auto& [rate, zone, start, length] : windows) {
    const std::string body = std::string("fixed_window: ").append(rate).append("\ntimezone: ").append(zone);
    SCOPED_TRACE(body);
    ManualClock clock(start - 1us);
    Engine engine(parse_rules(with_limit(body)).policies, MemoryStore({.clock = &clock}));
    EXPECT_TRUE(engine.decide({.policy = "p"}));
    clock.set(start);
    EXPECT_TRUE(engine.decide({.policy = "p"}));
    EXPECT_EQ(engine.decide({.policy = "p"}).retry_after().count(), length.count());
    clock.advance(length - 1us);
    EXPECT_FALSE(engine.decide({.policy = "p"}));
    clock.advance(1us);
    EXPECT_TRUE(engine.decide({.policy = "p"}));
  }
}

}  // namespace
}  // namespace weir
