// What the first release left in Redis still gives the right answers. Each fixture says what had happened.

#include <map>

#include "redis/store/fleet.hpp"
#include "redis/store/saved_state.hpp"

namespace weir::testing {
namespace {

/// A new node, a second after the state was saved.
class Format1 : public Fleet {
 protected:
  static std::string url_of_filled(const RedisServer& redis) {
    for (const auto& words : commands_in("format-1.redis")) redis.command(words);
    return redis.url();
  }
  const RedisOptions& a_second_later() {
    clock.set(saved_at + 1s);
    options.remember_refusals = false;
    return options;
  }

  Decision peek(std::string_view policy, std::string_view user = "") {
    return engine.peek({policy, {{"user", user}}});
  }
  Decision repeat(std::string_view policy, std::string_view user) {
    return engine.decide({.policy = policy, .attrs = {{"user", user}}, .hold = 1min, .id = "first"});
  }

  RedisStore store{url_of_filled(server), a_second_later()};
  Engine engine{saved_policies(), store};
};

TEST_F(Format1, EachAlgorithmKeepsItsCountItsPauseAndItsTicket) {
  const std::map<std::string_view, std::pair<std::int64_t, Duration>> expected{
      {"token_bucket", {4, 4s}},    {"leaky_bucket", {3, 4s}},     {"fixed_window", {4, 72h - 1s}},
      {"sliding_window", {4, 20s}}, {"sliding_counter", {4, 39s}}, {"warm_up", {0, 12'750ms}},
      {"concurrency", {2, 0s}}};
  for (const auto& [policy, standing] : expected) {
    SCOPED_TRACE(policy);
    const Decision before = peek(policy, "held");
    EXPECT_EQ(std::pair(before.remaining(), before.reset_after()), standing);
    EXPECT_EQ(peek(policy, "paused"), paused(8s));

    const Decision repeated = repeat(policy, "held");
    EXPECT_EQ(repeated, allowed().by("a").leaving(standing.first));
    EXPECT_EQ(peek(policy, "held").remaining(), standing.first);
    EXPECT_TRUE(engine.renew(repeated.ticket()));
    EXPECT_TRUE(engine.release(repeated.ticket(), {.cost = 0}));
    EXPECT_FALSE(engine.release(repeated.ticket()));
    EXPECT_EQ(peek(policy, "held").reset_after(),
              policy == "fixed_window" ? peek(policy, "new").reset_after() : 0s);
    EXPECT_EQ(peek(policy, "held").remaining(), peek(policy, "new").remaining());
  }
}

TEST_F(Format1, DebtsAreStillOwed) {
  EXPECT_EQ(peek("token_bucket", "owing"), too_fast(39s));
  EXPECT_EQ(peek("fixed_window", "owing"), too_fast(72h - 1s));
}

TEST_F(Format1, AChargeFromBeforeAResetIsNotRefunded) {
  EXPECT_TRUE(engine.release(repeat("fixed_window", "reset").ticket(), {.cost = 0}));
  EXPECT_EQ(peek("fixed_window", "reset").remaining(), 3);
}

TEST_F(Format1, APermitsSlotOutlastsAReset) {
  engine.reset({"concurrency", {{"user", "permit"}}});
  EXPECT_EQ(peek("concurrency", "permit").remaining(), 2);
}

TEST_F(Format1, LargeStatesAreWhole) {
  EXPECT_EQ(peek("wide").remaining(), 10'000'003 + 20'000'003 / 3600);
  EXPECT_EQ(peek("long").remaining(), 30);
  EXPECT_EQ(engine.peek({.policy = "long", .cost = 70}), too_fast(20s - 1s - 31ms));
}

TEST_F(Format1, KeysKeepTheirNames) {
  EXPECT_EQ(engine.peek({"names", {{"user", "{a} b%\n"}, {"ip", "::1"}}}).remaining(), 4);
  EXPECT_EQ(peek("names", "no ip").remaining(), 3);
  EXPECT_EQ(peek("names", std::string(200, 'x')).remaining(), 2);
  const Algorithm bucket = token_bucket(5, 1h);
  const Item item{"space", "key", &bucket};
  EXPECT_EQ(engine.async_submit({&item, 1}).get().items.at(0).remaining(), 2);
}

TEST_F(Format1, TheOldNodeKeepsItsShareAndItsPlaceInLine) {
  ASSERT_EQ(store.nodes().size(), 2U);
  EXPECT_EQ(store.nodes().at(1).share, 0.75);
  EXPECT_EQ(engine.decide({"line"}).reason(), Reason::rate);
  clock.advance(1s);
  EXPECT_EQ(engine.decide({"line"}), allowed().leaving(1));
}

TEST_F(Format1, KeysAreInTheSameSlotsOfACluster) {
  const RedisCluster cluster;
  for (const auto& words : commands_in("format-1-cluster.redis")) {
    cluster.primary_of(cluster.slot_of(words.at(1))).command(words);
  }
  Engine node(saved_policies(), RedisStore(cluster.url(), options));
  const Request request{.policy = "spread", .attrs = {{"user", "u"}, {"ip", "i"}}, .cost = 4, .id = "first"};
  EXPECT_EQ(node.peek({"spread", request.attrs}), allowed().by("a").leaving(1));
  EXPECT_EQ(node.peek({"spread", {{"user", "new"}, {"ip", "i"}}}), allowed().by("b").leaving(2));
  EXPECT_TRUE(node.release(node.decide(request).ticket(), {.cost = 0}));
  EXPECT_EQ(node.peek({.policy = "spread", .attrs = request.attrs, .cost = 5}), allowed().by("b").leaving(3));
}

}  // namespace
}  // namespace weir::testing
