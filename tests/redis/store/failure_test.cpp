// What a node answers while Redis is away, and afterwards.

#include "redis/store/fleet.hpp"

namespace weir::testing {
namespace {

class Failure : public Fleet {
 protected:
  Member& join_with(OnStoreFailure policy, std::vector<Limit> limits) {
    return join({.name = "p", .limits = std::move(limits), .on_store_failure = policy}, proxy.url());
  }
  Member& join_local(const Algorithm& algorithm) { return join_with(OnStoreFailure::local, {{"a", algorithm}}); }

  /// Redis keeps its data meanwhile.
  void cut_off() {
    proxy.aim_at(nowhere_.number());
    proxy.cut();
    for (Member& node : members) ASSERT_TRUE(eventually([&] { return !node.store.stats().connected; }));
  }
  void restore() {
    proxy.aim_at(server.port());
    for (Member& node : members) ASSERT_TRUE(eventually([&] { return node.store.stats().connected; }));
  }
  void await_nodes(std::size_t count) {
    for (Member& node : members) ASSERT_TRUE(eventually([&] { return node.store.stats().nodes == count; }));
  }
  void TearDown() override { members.clear(); }

  Proxy proxy{server.port()};

 private:
  ReservedPort nowhere_;
};

TEST_F(Failure, NodeGoesOnAtItsShareFromWhatItGranted) {
  const std::vector<Limit> limits{{"bucket", token_bucket(10, 10h), {"a"}, IfMissing::skip},
                                  {"fixed", fixed_window(10, 10h), {"b"}, IfMissing::skip},
                                  {"sliding", sliding_window(10, 10h), {"c"}, IfMissing::skip},
                                  {"counter", sliding_counter(10, 10h), {"d"}, IfMissing::skip},
                                  {"slots", concurrency(10), {"e"}, IfMissing::skip}};
  Member& light = join_with(OnStoreFailure::local, limits);
  options.weight = 3;
  Member& heavy = join_with(OnStoreFailure::local, limits);
  await_nodes(2);
  const std::array names{"a", "b", "c", "d", "e"};
  for (const char* name : names) EXPECT_EQ(heavy.admits(5, {{{name, "x"}}}), 5);
  cut_off();
  for (const char* name : names) {
    EXPECT_EQ(light.admits(20, {{{name, "x"}}}), 3) << name;
    EXPECT_EQ(heavy.admits(20, {{{name, "x"}}}), 8 - 5) << name;
    EXPECT_EQ(heavy.admits(20, {{{name, "y"}}}), 8) << name;
  }
  EXPECT_TRUE(light.ask({{{"a", "x"}}}).degraded());
  EXPECT_EQ(light.store.stats().degraded, 101U);
  EXPECT_EQ(light.ask({.attrs = {{"a", "z"}}, .cost = 4}).reason(), Reason::store_down);
  EXPECT_EQ(light.peek({.attrs = {{"a", "z"}}, .cost = 4}).reason(), Reason::store_down);
  EXPECT_EQ(light.ask({.attrs = {{"a", "z"}}, .cost = 11}), never());
  EXPECT_FALSE(log().empty());
}

TEST_F(Failure, ShadowFailsNothing) {
  Member& node =
      join_with(OnStoreFailure::deny, {{.name = "own", .algorithm = token_bucket(5, 5h), .scope = Scope::node},
                                       {.name = "trial", .algorithm = token_bucket(1, 1h), .shadow = true}});
  cut_off();
  EXPECT_TRUE(node.engine.charge({.policy = "p", .cost = 2}).degraded());
  EXPECT_EQ(node.admits(9), 3);
}

TEST_F(Failure, NodeThatTookMoreThanItsShareOwesNothingForIt) {
  Member& busy_node = join_local(token_bucket(10, 10s));
  join_local(token_bucket(10, 10s));
  await_nodes(2);
  for (int round = 0; round < 20; ++round) {
    clock.advance(10s);
    ASSERT_EQ(busy_node.admits(10), 10);
  }
  cut_off();
  EXPECT_EQ(busy_node.ask(), too_fast(2s));
}

TEST_F(Failure, RedisIsChargedAfterwardsForWhatStillCounts) {
  Member& node =
      join_with(OnStoreFailure::local, {{"hour", sliding_window(10, 1h)}, {"second", fixed_window(5, 1s)}});
  EXPECT_EQ(node.admits(2), 2);
  cut_off();
  EXPECT_EQ(node.admits(9), 3);
  clock.advance(1s);
  restore();
  const Decision after = node.ask();
  EXPECT_FALSE(after.degraded());
  EXPECT_EQ(after, allowed().by("hour").leaving(4));
  EXPECT_EQ(node.admits(9), 4);
}

TEST_F(Failure, AllowAndDenyDoAsTheySay) {
  const std::vector<Limit> limits{{"a", token_bucket(1, 1h)},
                                  {.name = "self", .algorithm = token_bucket(5, 1h), .scope = Scope::node}};
  Member& open = join_with(OnStoreFailure::allow, limits);
  Member& shut = join_with(OnStoreFailure::deny, limits);
  cut_off();
  EXPECT_TRUE(open.ask().degraded());
  EXPECT_EQ(open.admits(9), 4);
  for (int turn = 0; turn < 9; ++turn) EXPECT_EQ(shut.ask().reason(), Reason::store_down);
  EXPECT_TRUE(shut.ask().degraded());
  EXPECT_THROW(shut.engine.acquire({"p"}), Refused);
  EXPECT_THROW(shut.engine.charge({"p"}), StoreDown);
  restore();
  EXPECT_EQ(shut.ask(), allowed().by("a"));
}

TEST_F(Failure, WhatMustReachEveryNodeIsAnError) {
  Member& node = join_local(token_bucket(5, 1h));
  cut_off();
  EXPECT_TRUE(node.engine.charge({"p"}).degraded());
  EXPECT_THROW(node.engine.release({1, 2}), StoreDown);
  EXPECT_THROW(node.engine.pause({"p"}, 1min), StoreDown);
  EXPECT_EQ(node.ask(), paused(1min));
  EXPECT_THROW(node.engine.reset({"p"}), StoreDown);
}

TEST_F(Failure, SlotsEndedMeanwhileAreFreedAfterwards) {
  options.remember_refusals = false;
  Member& node = join_local(concurrency(2).lease(1h));
  const Ticket ticket = node.ask().ticket();
  Permit permit = node.engine.try_acquire({"p"});
  cut_off();
  EXPECT_EQ(node.ask(), busy());
  EXPECT_TRUE(node.engine.renew(ticket));
  EXPECT_TRUE(node.engine.release(ticket));
  EXPECT_FALSE(node.engine.release(ticket));
  EXPECT_FALSE(node.engine.renew(ticket));
  permit.release();
  const Ticket meanwhile = node.ask().ticket();
  restore();
  EXPECT_TRUE(node.engine.release(meanwhile));
  EXPECT_FALSE(node.engine.release(meanwhile));
  EXPECT_TRUE(eventually([&] { return node.peek().remaining() == 2; }));
}

TEST_F(Failure, SlotsTakenMeanwhileAreCountedAfterwards) {
  options.memory.clock = nullptr;
  Member& node = join_local(concurrency(3).lease(1h));
  cut_off();
  const Permit permit = node.engine.try_acquire({"p"});
  const Ticket ticket = node.ask().ticket();
  EXPECT_TRUE(permit.degraded());
  restore();
  EXPECT_TRUE(eventually([&] { return node.peek().remaining() == 1; }));
  EXPECT_TRUE(node.engine.release(ticket));
  EXPECT_EQ(node.peek().remaining(), 2);
}

TEST_F(Failure, IdIsNotChargedTwiceAcrossAnOutage) {
  Member& node = join_local(fixed_window(10, 1h));
  EXPECT_EQ(node.ask({.id = "before"}), allowed().leaving(9));
  cut_off();
  EXPECT_EQ(node.ask({.id = "before"}), allowed().leaving(9));
  EXPECT_EQ(node.ask({.id = "during"}), allowed().leaving(8));
  restore();
  EXPECT_EQ(node.ask({.id = "during"}), allowed().leaving(8));
  EXPECT_EQ(node.ask(), allowed().leaving(7));
}

TEST_F(Failure, LostReplyIsChargedOnceAndLeaksNoSlot) {
  options.timeout = 500ms;
  options.remember_refusals = false;
  for (const OnStoreFailure policy : {OnStoreFailure::local, OnStoreFailure::deny}) {
    options.prefix += "x";
    Member& node = join_with(policy, {{"tokens", fixed_window(10, 1h)}, {"slots", concurrency(1).lease(1h)}});
    ASSERT_TRUE(eventually([&] { return !node.peek().degraded(); }));
    proxy.drop_replies();
    const Decision lost = node.ask();
    EXPECT_TRUE(lost.degraded());
    proxy.drop_replies(false);
    restore();
    EXPECT_TRUE(!lost || node.engine.release(lost.ticket()));
    EXPECT_TRUE(eventually([&] { return node.peek().allowed() && !node.peek().degraded(); }));
    EXPECT_EQ(node.peek(costing(10)), too_fast().leaving(9));
  }
}

TEST_F(Failure, RenewalMeanwhileHoldsTheSlotAfterwards) {
  options.remember_refusals = false;
  Member& node = join_local(concurrency(1));
  const Ticket ticket = node.ask().ticket();
  cut_off();
  clock.advance(25s);
  EXPECT_TRUE(node.engine.renew(ticket));
  clock.advance(10s);
  restore();
  EXPECT_TRUE(eventually([&] { return node.peek() == busy(); }));
  Member& other = join(concurrency(1));
  EXPECT_TRUE(eventually([&] { return other.engine.renew(ticket); }));
}

TEST_F(Failure, LeaseEndsWhileRedisIsFull) {
  Member& node = join_local(concurrency(1));
  server.command({"CONFIG", "SET", "maxmemory", "1"});
  EXPECT_TRUE(node.ask().degraded());
  clock.advance(29s);
  const std::uint64_t before = node.calls();
  ASSERT_TRUE(eventually([&] { return node.calls() > before + 1; }));
  clock.advance(1s);
  EXPECT_EQ(node.ask(), allowed());
}

TEST_F(Failure, TicketsThatBeginAndEndMeanwhileLeaveNothingToTell) {
  Member& node = join_local(concurrency(1));
  cut_off();
  for (int job = 0; job < 1000; ++job) ASSERT_TRUE(node.engine.release(node.ask().ticket()));
  const Ticket live = node.ask().ticket();
  server.command({"CONFIG", "RESETSTAT"});
  restore();
  Member& other = join(concurrency(1));
  EXPECT_TRUE(eventually([&] { return other.engine.release(live); }));
  EXPECT_LT(std::stol(server.info("keyspace_misses")), 1000);
}

TEST_F(Failure, CostsSettledMeanwhileAreChargedAfterwards) {
  Member& node = join_local(fixed_window(1000, 10h));
  Permit permit = node.engine.try_acquire({.policy = "p", .cost = 10, .hold = 1min});
  const Ticket before = node.ask({.cost = 10, .hold = 1min}).ticket();
  cut_off();
  const Ticket during = node.ask({.cost = 10, .hold = 1min}).ticket();
  EXPECT_TRUE(permit.settle({.cost = 100}));
  EXPECT_TRUE(node.engine.release(before, {.cost = 200}));
  EXPECT_TRUE(node.engine.release(during, {.cost = 400}));
  restore();
  EXPECT_TRUE(eventually([&] { return keys().size() == 2; }));
  EXPECT_EQ(node.peek().remaining(), 300);
}

TEST_F(Failure, CostAboveTheSizeIsNeverEvenUnderAllow) {
  Member& node = join_with(OnStoreFailure::allow, {{"a", token_bucket(10, 1h)}});
  cut_off();
  EXPECT_EQ(node.ask(costing(11)), never());
}

TEST_F(Failure, LostReplyOfAPrefetchedLimitIsChargedOnce) {
  options.timeout = 500ms;
  Member& node =
      join_with(OnStoreFailure::local, {{.name = "a", .algorithm = fixed_window(10, 1h), .prefetch = true}});
  ASSERT_TRUE(eventually([&] { return !node.peek().degraded(); }));
  proxy.drop_replies();
  EXPECT_TRUE(node.ask().degraded());
  proxy.drop_replies(false);
  Decision after;
  EXPECT_TRUE(eventually([&] { return !(after = node.peek()).degraded(); }));
  EXPECT_EQ(after.remaining(), 9);
}

TEST_F(Failure, KeyThatHoldsSomethingElseIsLeftAloneAndCountedHere) {
  Member& node = join_local(token_bucket(2, 1h));
  server.command({"SET", "weir:1:p:a:tb", "theirs"});
  EXPECT_TRUE(node.ask().degraded());
  EXPECT_EQ(node.admits(5), 1);
  EXPECT_EQ(server.command({"GET", "weir:1:p:a:tb"}).at(0), "theirs");
}

TEST_F(Failure, TicketReleasedElsewhereMeanwhileStaysReleased) {
  const std::vector<Limit> limits{{"tokens", fixed_window(1000, 10h)}, {"slots", concurrency(2).lease(10min)}};
  options.remember_refusals = false;
  Member& giver = join_with(OnStoreFailure::local, limits);
  const Ticket renewed = giver.ask().ticket();
  const Ticket repeated = giver.ask().ticket();
  cut_off();
  Member& other = join(limits);
  EXPECT_TRUE(giver.engine.renew(renewed));
  for (const Ticket ticket : {renewed, repeated}) EXPECT_TRUE(other.engine.release(ticket, {.cost = 100}));
  giver.engine.release(repeated, {.cost = 100});
  const std::uint64_t before = giver.calls();
  restore();
  ASSERT_TRUE(eventually([&] { return giver.calls() > before + 3; }));
  EXPECT_FALSE(giver.engine.release(renewed, {.cost = 100}));
  EXPECT_EQ(other.peek(), allowed().by("slots").leaving(2));
  EXPECT_EQ(other.peek(costing(1000)), too_fast().leaving(800));
}

TEST(PartialFailure, PrimaryThatWasAwayHearsOfItsSlotsAndSettlements) {
  const RedisCluster cluster(0, {"--cluster-node-timeout", "60000"});
  ManualClock clock;
  const Policy policy{"p",
                      {{"slots", concurrency(2), {"user"}},
                       {"each", fixed_window(1000, 1h), {"user"}},
                       {"total", fixed_window(9999, 1h)}}};
  Member node(cluster.url(), policy, {.timeout = 1s, .remember_refusals = false, .memory = {.clock = &clock}});
  const auto primary_of = [&](const std::string& pattern) {
    return std::ranges::find_if(cluster.servers,
                                [&](auto& server) { return !server->command({"KEYS", pattern}).empty(); })
        ->get();
  };
  std::string user;
  Ticket before;
  do {
    user += "u";
    before = node.ask(by_user(user)).ticket();
  } while (primary_of("*:cc:" + user) == primary_of("*:total:*"));

  RedisServer& away = *primary_of("*:cc:" + user);
  away.freeze();
  EXPECT_TRUE(node.ask(by_user(user)).degraded());
  EXPECT_TRUE(node.engine.release(before, {.cost = 900}));
  EXPECT_TRUE(node.ask(by_user(user)));
  away.thaw();
  EXPECT_TRUE(eventually([&] {
    const Decision slots = node.peek(by_user(user));
    const Decision costs = node.peek(by_user(user, 1000));
    return !slots.degraded() && slots == busy() && !costs.degraded() && costs.remaining() <= 99;
  }));

  // The ticket's record is with the total, and this time its primary stalls just as the release is sent.
  node.engine.reset({"p", {{"user", user}}});
  const Ticket stalled = node.ask(by_user(user)).ticket();
  RedisServer& home = *primary_of("*:total:*");
  home.freeze();
  EXPECT_TRUE(node.engine.release(stalled, {.cost = 500}));
  home.thaw();
  EXPECT_TRUE(eventually([&] {
    const Decision costs = node.peek(by_user(user, 1000));
    return !costs.degraded() && costs.remaining() == 500;
  }));
}

}  // namespace
}  // namespace weir::testing
