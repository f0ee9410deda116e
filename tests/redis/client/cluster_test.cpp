// A Cluster takes two seconds to start, so each test here puts one through several things.

#include <array>
#include <set>

#include "redis/client/hash_tags.hpp"
#include "redis/client/rig.hpp"
#include "redis/client/router.hpp"

namespace weir::testing {
namespace {

using redis::transport::make_hash_tags;
using ::testing::Contains;
using ::testing::Each;

/// A node that a loaded machine holds up is not taken for dead.
const std::vector<std::string> steady{"--cluster-node-timeout", "60000"};

constexpr Tag last_tag = 63;

int slot_of(Tag tag) { return static_cast<int>(tag) * 256 + 128; }

std::vector<Job> one_for_each_tag() {
  std::vector<Job> jobs(last_tag + 1);
  for (Tag tag = 0; tag <= last_tag; ++tag) jobs[tag].tag = tag;
  return jobs;
}

TEST(RedisHashTags, NeverChange) {
  std::string all;
  for (const auto& tag : make_hash_tags(64)) all += tag.text;
  EXPECT_EQ(all,
            "{53t}{j3j}{if5}{kec}{574}{74b}{akm}{6bk}{96a}{frw}{mj8}{oin}{d1i}{38o}{mnx}{xw}"
            "{he6}{box}{40w}{c9q}{hav}{7ah}{447}{67a}{1js}{fcu}{85b}{m5}{1n3}{3me}{e2j}{iu}"
            "{712}{52d}{cmk}{4dm}{75r}{h5l}{11a0}{ice}{3y7}{1za}{2k6}{8ax}{wu7}{931}{yg}{8e8}"
            "{7d8}{5gn}{621}{41g}{jc0}{qkn}{66q}{i6o}{3h5}{1kc}{2z4}{84r}{3lu}{des}{he}{802}");
  EXPECT_EQ(make_hash_tags(1).at(0).slot, 8192U);
  EXPECT_EQ(make_hash_tags(3).at(2).slot, 13'653U);
  std::set<std::string> distinct;
  for (const auto& tag : make_hash_tags(RedisOptions::max_hash_tags)) distinct.insert(tag.text);
  EXPECT_EQ(distinct.size(), RedisOptions::max_hash_tags);
}

void expect_spread_over_primaries(const RedisCluster& cluster, Rig& rig) {
  ASSERT_EQ(rig.client.tags(), 64U);
  for (Tag tag = 0; tag <= last_tag; ++tag) {
    EXPECT_EQ(cluster.slot_of("a" + std::string(rig.client.tag_text(tag)) + "b"), slot_of(tag));
  }
  std::vector<Job> twice = one_for_each_tag();
  for (const Job& job : one_for_each_tag()) twice.push_back(job);
  const std::vector<int> values = rig.call_together(twice);
  EXPECT_THAT(std::span(values).first(64), Each(1));
  EXPECT_THAT(std::span(values).last(64), Each(2));
  EXPECT_EQ(rig.client.stats().calls, 64U);
  for (const auto& server : cluster.servers) EXPECT_GE(std::stoi(server->command({"DBSIZE"}).at(0)), 21);
  rig.client.erase("{");
  for (const auto& server : cluster.servers) EXPECT_THAT(server->command({"DBSIZE"}), ElementsAre("0"));
}

void expect_service_while_a_slot_moves(const RedisCluster& cluster, Rig& rig) {
  const RedisServer& target = *cluster.servers[1];
  const std::vector<Job> both{{.keys = {"a"}}, {.keys = {"b"}}};
  EXPECT_THAT(rig.call_together(both), Each(1));
  cluster.begin_move(slot_of(0), target);
  cluster.move_keys(slot_of(0), target, 1);
  target.command({"SCRIPT", "FLUSH"});
  EXPECT_THAT(rig.call_together(both), Each(2));
  EXPECT_EQ(rig.call({.keys = {"new"}}).value(), 1);

  // One parcel with keys on both sides can only wait.
  Rig hasty(cluster.url(), patient(500ms));
  EXPECT_NE(hasty.call({.keys = {"a", "b"}}).fate(), Fate::done);
  EXPECT_TRUE(hasty.client.reachable(0));
  Count& split = rig.send({.keys = {"a", "b"}});
  EXPECT_THAT(rig.call_together({{.tag = 1}}), Each(1));
  EXPECT_FALSE(split.settled());
  cluster.finish_move(slot_of(0), target);
  EXPECT_EQ(split.value(), 3);
}

void expect_exact_counts_while_resharding(const RedisCluster& cluster, Rig& rig) {
  std::atomic<bool> moving = true;
  std::jthread mover([&] {
    for (int move = 1; move <= 12; ++move) cluster.move_slot(slot_of(2), *cluster.servers[move % 3]);
    moving = false;
  });
  std::vector<Job> jobs(20, {.tag = 2});
  for (std::size_t i = 0; i < jobs.size(); ++i) jobs[i].keys = {std::to_string(i)};
  for (int round = 1; moving; ++round) ASSERT_THAT(rig.call_together(jobs), Each(round));
}

TEST(RedisCluster, SpreadsKeysAndFollowsSlotsThatMove) {
  const RedisCluster cluster(0, steady);
  for (const auto& server : cluster.servers) {
    server->command({"ACL", "SETUSER", "me", "on", ">pw", "allkeys", "+eval", "+evalsha", "+incr", "+cluster|slots",
                     "+asking", "+scan", "+unlink"});
  }
  Rig rig("redis+cluster://me:pw@" + cluster.servers[2]->address());
  expect_spread_over_primaries(cluster, rig);
  expect_service_while_a_slot_moves(cluster, rig);
  expect_exact_counts_while_resharding(cluster, rig);
  EXPECT_EQ(rig.client.stats().errors, 0U);
  EXPECT_THAT(rig.log(), IsEmpty());
}

TEST(RedisCluster, FollowsFailoversAndServesWithoutOnePrimary) {
  const RedisCluster cluster(1, steady);
  RedisServer& first = *cluster.servers[0];
  RedisServer& last = *cluster.servers[2];
  RedisServer& first_heir = cluster.replica_of(first);
  const RedisServer& last_heir = cluster.replica_of(last);
  Mailbox mailbox;
  Rig rig("redis+cluster://" + first.address());
  rig.client.listen("news", mailbox.slot());
  EXPECT_THAT(rig.call_together(one_for_each_tag()), Each(1));

  // An orderly failover costs nothing, even when the only node in the URL then leaves.
  RedisCluster::promote(first_heir);
  ASSERT_TRUE(eventually([&] { return first.info("role") == "slave"; }));
  EXPECT_THAT(rig.call_together(one_for_each_tag()), Each(2));
  first.kill();
  EXPECT_THAT(rig.call_together(one_for_each_tag()), Each(3));
  EXPECT_EQ(rig.client.stats().errors, 0U);
  EXPECT_TRUE(mailbox.gets_through(last, "moved"));

  last.kill();
  EXPECT_EQ(rig.call({.tag = last_tag}).fate(), Fate::not_run);
  EXPECT_FALSE(rig.client.reachable(last_tag));
  EXPECT_FALSE(rig.client.stats().connected);
  EXPECT_EQ(rig.call().value(), 4);
  Rig newcomer(cluster.url());
  EXPECT_FALSE(newcomer.client.reachable(last_tag));
  EXPECT_EQ(newcomer.call().value(), 5);

  last_heir.command({"CLUSTER", "FAILOVER", "TAKEOVER"});
  for (Rig* each : {&rig, &newcomer}) {
    EXPECT_TRUE(eventually([&] { return each->call({.tag = last_tag}).fate() == Fate::done; }));
    EXPECT_TRUE(eventually([&] { return each->client.stats().connected; }));
  }
  EXPECT_TRUE(eventually([&] { return rig.log().size() >= 2; }));
  EXPECT_THAT(rig.log(), Contains(HasSubstr(last.address() + " is away")));
  EXPECT_THAT(rig.log(), Contains(HasSubstr(last_heir.address() + " takes over")));
  EXPECT_TRUE(mailbox.gets_through(last_heir, "taken over"));
}

TEST(RedisRouter, TheLaneOfANodeThatHasLeftServesTheNextToCome) {
  using namespace redis::transport;
  std::array<RedisServer, 3> servers;
  const auto at = [&](std::size_t i) { return Address{"127.0.0.1", servers[i].port()}; };
  RedisOptions options = patient();
  options.log = [](Severity, std::string_view line) { ADD_FAILURE() << line; };
  CountPacker packer;
  Count count({.tag = 1});
  Workload workload(packer, options);
  const Dialer dialer(parse_url(servers[0].url()), options);
  Router router(dialer, workload, 2);
  router.open({at(0), at(1)});
  const Lane* lane = router.lane_of(1);

  EXPECT_TRUE(eventually([&] {
    router.place({at(0), at(0)});
    return servers[1].info("connected_clients") == "1";
  }));
  router.place({at(0), at(2)});
  EXPECT_EQ(router.lane_of(1), lane);
  router.send(count);
  EXPECT_EQ(count.fate(), Fate::done);
  EXPECT_THAT(servers[2].command({"GET", "n"}), ElementsAre("1"));
}

}  // namespace
}  // namespace weir::testing
