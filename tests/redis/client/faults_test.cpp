// One server, and a network that lets it down.

#include <sys/wait.h>
#include <unistd.h>

#include <csignal>

#include "redis/client/rig.hpp"

namespace weir::testing {
namespace {

/// For tests that wait it out.
constexpr Duration short_timeout = 500ms;

class RedisFaults : public ::testing::Test {
 protected:
  [[nodiscard]] bool comes_to(int value) const {
    return eventually([&] { return server.command({"GET", "n"}).at(0) == std::to_string(value); });
  }

  RedisServer server;
  Proxy proxy{server.port()};
};

TEST_F(RedisFaults, AConnectionClosedWhileIdleCostsNothing) {
  Rig rig(server.url());
  EXPECT_EQ(rig.call().value(), 1);
  server.command({"CLIENT", "KILL", "TYPE", "normal"});
  EXPECT_EQ(rig.call().value(), 2);
  server.restart();
  EXPECT_EQ(rig.send().value(), 1);
  EXPECT_EQ(rig.client.stats().errors, 0U);
  EXPECT_THAT(rig.log(), IsEmpty());
}

TEST_F(RedisFaults, ADeadServerIsNotAskedUntilItIsBack) {
  Rig rig(server.url());
  server.kill();
  EXPECT_EQ(rig.call().fate(), Fate::not_run);
  EXPECT_FALSE(rig.client.reachable(0));
  EXPECT_FALSE(rig.client.stats().connected);
  EXPECT_TRUE(rig.send().settled());

  server.restart();
  ASSERT_TRUE(rig.comes_back());
  EXPECT_EQ(rig.call().value(), 1);
  EXPECT_THAT(rig.log(), ElementsAre(HasSubstr("is away: Connection refused"), HasSubstr("is back")));
}

TEST_F(RedisFaults, AFrozenServerTimesOutAndItsLateRepliesGoNowhere) {
  Rig rig(server.url(), patient(short_timeout));
  server.freeze();
  EXPECT_EQ(rig.call({.keys = {"before"}, .ballast = "old"}).fate(), Fate::unknown);
  ASSERT_TRUE(eventually([&] { return !rig.client.reachable(0); }));
  EXPECT_TRUE(rig.send().settled());

  server.thaw();
  ASSERT_TRUE(rig.comes_back());
  EXPECT_EQ(rig.call({.ballast = "new"}).value(), 1);
  EXPECT_EQ(rig.client.stats().errors, 1U);
  EXPECT_THAT(rig.log(), ElementsAre(HasSubstr("no answer within 500 ms"), HasSubstr("is back")));
}

TEST_F(RedisFaults, ACallWhoseReplyIsLostIsNotResent) {
  Rig rig(proxy.url());
  proxy.drop_replies();
  Count& lost = rig.send();
  ASSERT_TRUE(comes_to(1));
  proxy.cut();
  proxy.drop_replies(false);
  EXPECT_EQ(lost.fate(), Fate::unknown);
  EXPECT_TRUE(eventually([&] { return rig.call().fate() == Fate::done; }));
  EXPECT_TRUE(comes_to(2));
  EXPECT_EQ(rig.client.stats().errors, 1U);
}

TEST_F(RedisFaults, AServerTooSlowForTheTimeoutStaysAway) {
  Rig rig(proxy.url(), patient(50ms));
  proxy.delay(150ms);
  ASSERT_TRUE(eventually([&] { return rig.call().fate() != Fate::done && !rig.client.reachable(0); }));
  const auto probes = [&] { return server.info("cmdstat_eval"); };
  for (int i = 0; i < 2; ++i) {
    ASSERT_TRUE(eventually([&, before = probes()] { return probes() != before; }));
  }
  EXPECT_FALSE(rig.client.reachable(0));
  proxy.delay(0ms);
  EXPECT_TRUE(rig.comes_back());
}

// Otherwise a probe that was lost in a partition would keep the node away for seconds after it.
TEST_F(RedisFaults, AProbeThatMeetsSilenceGivesWayToTheNext) {
  Rig rig(proxy.url(), patient(50ms));
  proxy.delay(4500ms);
  ASSERT_TRUE(eventually([&] { return rig.call().fate() != Fate::done && !rig.client.reachable(0); }));
  const auto greets_again = [&] {
    return eventually(
        [&, before = server.info("cmdstat_hello")] { return server.info("cmdstat_hello") != before; });
  };
  ASSERT_TRUE(greets_again());
  const std::string scripts_run = server.info("cmdstat_eval");
  ASSERT_TRUE(greets_again());
  EXPECT_EQ(server.info("cmdstat_eval"), scripts_run);
  proxy.delay(0ms);
  EXPECT_TRUE(rig.comes_back());
}

TEST_F(RedisFaults, NobodyWaitsForAnotherCallsDistantReply) {
  Rig rig(proxy.url());
  proxy.delay(1h);
  const std::jthread blocked([&] { rig.call(); });
  EXPECT_TRUE(comes_to(1));
  for (int value = 2; value <= 4; ++value) {
    rig.send();
    EXPECT_TRUE(comes_to(value));
  }
  proxy.cut();
}

TEST_F(RedisFaults, APasswordThatChangesDuringAnOutageIsLogged) {
  Rig rig(proxy.url());
  const ReservedPort closed;
  const RedisServer locked({"--requirepass", "pw"});
  proxy.aim_at(closed.number());
  proxy.cut();
  EXPECT_NE(rig.call().fate(), Fate::done);
  ASSERT_TRUE(eventually([&] { return !rig.log().empty(); }));
  proxy.aim_at(locked.port());
  EXPECT_TRUE(eventually([&] { return rig.log().size() == 2; }));
  EXPECT_THAT(rig.log(), ElementsAre(HasSubstr("is away"), HasSubstr("needs a password")));
}

TEST_F(RedisFaults, ADemotedPrimaryIsLeftForWhateverItsAddressNowLeadsTo) {
  Rig rig(proxy.url());
  EXPECT_EQ(rig.call().value(), 1);
  const RedisServer successor;
  const ReservedPort closed;
  proxy.aim_at(successor.port());
  server.command({"REPLICAOF", "127.0.0.1", std::to_string(closed.number())});
  EXPECT_EQ(rig.call_together(std::vector<Job>(25)), sequence(1, 25));
  EXPECT_EQ(rig.client.stats().errors, 0U);
}

TEST(RedisStalls, AReplyCountsIfThisProcessWasHeldUpPastTheDeadline) {
  const RedisServer slow;
  const pid_t child = ::fork();
  if (child == 0) {
    Rig rig(slow.url(), patient(short_timeout));
    slow.command({"CLIENT", "PAUSE", "60000", "WRITE"});
    ::_exit(rig.call().value() == 1 && rig.client.reachable(0) ? 0 : 1);
  }
  EXPECT_TRUE(eventually([&] { return slow.info("blocked_clients") == "1"; }));
  ::kill(child, SIGSTOP);
  slow.command({"CLIENT", "UNPAUSE"});
  std::this_thread::sleep_for(short_timeout);
  EXPECT_TRUE(eventually([&] { return slow.command({"GET", "n"}).at(0) == "1"; }));
  ::kill(child, SIGCONT);
  int status = -1;
  ::waitpid(child, &status, 0);
  EXPECT_EQ(status, 0);
}

TEST_F(RedisFaults, CloseOutwaitsNeitherAFrozenServerNorAConnect) {
  // Were close() to wait, these timeouts would outlast the test's own.
  Rig waiting(server.url(), patient(1h));
  Rig connecting(proxy.url(), patient(1h));
  server.freeze();
  proxy.cut();
  connecting.client.listen("news", [](std::string_view) {});
  Count& sent = waiting.send();
  Count& unsent = connecting.send();
  std::jthread other([&] { connecting.client.close(); });
  waiting.client.close();
  other.join();
  ASSERT_TRUE(sent.settled() && unsent.settled());
  EXPECT_EQ(sent.fate(), Fate::unknown);
  EXPECT_EQ(unsent.fate(), Fate::not_run);
}

TEST_F(RedisFaults, ASubscriptionOutlastsARestartAndASilentPeer) {
  Mailbox mailbox;
  Rig rig(proxy.url());
  rig.client.listen("news", mailbox.slot());
  EXPECT_TRUE(mailbox.gets_through(server, std::string("a\0b", 3)));
  server.restart();
  EXPECT_TRUE(mailbox.gets_through(server, "restarted"));
  proxy.silence();
  EXPECT_TRUE(mailbox.gets_through(server, "silenced"));
}

}  // namespace
}  // namespace weir::testing
