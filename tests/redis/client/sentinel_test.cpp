#include "redis/client/rig.hpp"

namespace weir::testing {
namespace {

/// Calls until one reaches `primary`.
bool reaches(Rig& rig, const RedisServer& primary) {
  int round = 0;
  return eventually([&] {
    const std::string key = "probe" + std::to_string(++round);
    return rig.call({.keys = {key}}).fate() == Fate::done && primary.command({"EXISTS", key}).at(0) == "1";
  });
}

TEST(RedisSentinel, SentinelsMayHaveNoPasswordTheSameOrTheirOwn) {
  const auto url = [](const SentinelGroup& group) {
    return "redis+sentinel://:pw@" + group.sentinels[0]->address() + "/main/2";
  };
  for (const char* sentinel_password : {"", "pw"}) {
    const SentinelGroup group(0, "pw", sentinel_password);
    EXPECT_EQ(Rig(url(group)).call().value(), 1);
    EXPECT_THAT(group.primary().info("db2"), HasSubstr("keys=1"));
  }
  const SentinelGroup group(0, "pw", "own");
  EXPECT_EQ(Rig(url(group) + "?sentinel_password=own").call().value(), 1);
  EXPECT_THAT(refusal(url(group)), HasSubstr("add ?sentinel_password="));
  EXPECT_THAT(refusal(url(group) + "?sentinel_password=hunter2"),
              AllOf(HasSubstr("refuses"), Not(HasSubstr("hunter2"))));
  EXPECT_THAT(refusal(group.url() + "?sentinel_password=own"), HasSubstr("needs a password"));
}

TEST(RedisSentinel, OneSentinelIsEnoughAndThePrimaryOutlastsThemAll) {
  const SentinelGroup group(0);
  group.sentinels[0]->kill();
  group.sentinels[1]->freeze();
  Rig rig(group.url());
  group.sentinels[1]->kill();
  group.sentinels[2]->kill();
  ASSERT_TRUE(eventually([&] { return !rig.log().empty(); }));
  group.servers[0]->command({"CLIENT", "KILL", "TYPE", "normal"});
  EXPECT_EQ(rig.call().value(), 1);
  EXPECT_THAT(rig.log(), ElementsAre(HasSubstr("a failover would go unnoticed")));
  EXPECT_THAT(refusal(group.url()), HasSubstr("cannot use the Sentinel at"));
}

TEST(RedisSentinel, LeavesAnOldPrimaryThatStillTakesWrites) {
  const RedisServer old;
  const RedisServer successor;
  const auto watching = [](const RedisServer& primary) {
    return "sentinel monitor main 127.0.0.1 " + std::to_string(primary.port()) + " 1\n";
  };
  const RedisServer before({"--sentinel"}, watching(old));
  const RedisServer after({"--sentinel"}, watching(successor));
  Proxy sentinel(before.port());
  Mailbox mailbox;
  Rig rig("redis+sentinel://127.0.0.1:" + std::to_string(sentinel.port()) + "/main");
  rig.client.listen("news", mailbox.slot());
  EXPECT_TRUE(reaches(rig, old));
  EXPECT_TRUE(mailbox.gets_through(old, "before"));

  sentinel.aim_at(after.port());
  sentinel.cut();
  EXPECT_TRUE(reaches(rig, successor));
  EXPECT_TRUE(mailbox.gets_through(successor, "after"));
  EXPECT_EQ(rig.client.stats().errors, 0U);
  EXPECT_THAT(rig.log(), ::testing::Contains(HasSubstr(successor.address() + " is now the primary")));
}

TEST(RedisSentinel, FollowsAFailoverFromAFrozenPrimary) {
  const SentinelGroup group;
  Rig rig(group.url(), patient(500ms));
  EXPECT_TRUE(reaches(rig, *group.servers[0]));
  group.servers[0]->freeze();
  EXPECT_NE(rig.call().fate(), Fate::done);
  EXPECT_TRUE(reaches(rig, *group.servers[1]));
  EXPECT_TRUE(rig.client.stats().connected);
}

}  // namespace
}  // namespace weir::testing
