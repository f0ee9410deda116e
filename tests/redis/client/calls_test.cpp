// Calls to one healthy server, and the errors that it can answer with.

#include <csignal>

#include "redis/client/rig.hpp"

namespace weir::testing {
namespace {

class RedisCalls : public ::testing::Test {
 protected:
  [[nodiscard]] std::string stored(const std::string& key = "n") const {
    return server.command({"GET", key}).at(0);
  }

  RedisServer server;
  Rig rig{server.url()};
};

TEST_F(RedisCalls, RunsParcelsAndCountsCalls) {
  EXPECT_EQ(rig.client.tags(), 1U);
  EXPECT_EQ(rig.client.tag_text(0), "");
  EXPECT_EQ(rig.call().value(), 1);
  EXPECT_EQ(rig.send().value(), 2);
  const redis::ClientStats stats = rig.client.stats();
  EXPECT_TRUE(stats.connected);
  EXPECT_EQ(stats.calls, 2U);
  EXPECT_EQ(stats.errors, 0U);
  EXPECT_THAT(rig.log(), IsEmpty());
}

TEST_F(RedisCalls, ABatchSharesAsFewCallsAsThePackerAllows) {
  EXPECT_EQ(rig.call_together(std::vector<Job>(25)), sequence(1, 25));
  EXPECT_EQ(rig.client.stats().calls, 3U);
}

TEST_F(RedisCalls, ALoneBlockingCallerReadsItsOwnReply) {
  EXPECT_TRUE(eventually([&] { return rig.call().settled_on == std::this_thread::get_id(); }));
  Count& later = rig.send();
  EXPECT_EQ(later.fate(), Fate::done);
  EXPECT_NE(later.settled_on, std::this_thread::get_id());
}

TEST_F(RedisCalls, FollowUpsGoTogether) {
  rig.call_together(std::vector<Job>(5, {.then = [&] { rig.send({.keys = {"next"}}); }}));
  rig.client.close();
  EXPECT_EQ(stored("next"), "5");
  EXPECT_EQ(rig.client.stats().calls, 2U);
}

TEST_F(RedisCalls, ManyThreadsEachSeeTheirOwnOrderAndNothingRunsTwice) {
  constexpr int threads = 6;
  constexpr int rounds = 200;
  const auto work = [&](int thread) {
    const Job job{.keys = {"own" + std::to_string(thread), "n"}};
    for (int round = 0; round < rounds; ++round) {
      Count& first = rig.send(job);
      ASSERT_EQ((thread % 2 == 0 ? rig.call(job) : rig.send(job)).value(), 2 * round + 2);
      ASSERT_EQ(first.value(), 2 * round + 1);
    }
  };
  {
    std::vector<std::jthread> workers(threads);
    for (int thread = 0; thread < threads; ++thread) workers[thread] = std::jthread(work, thread);
  }
  EXPECT_EQ(stored(), std::to_string(2 * threads * rounds));
}

TEST_F(RedisCalls, CarriesMoreThanASocketHoldsAndAnyBytes) {
  const Job big{.keys = {std::string("a\0\r\nb", 5)}, .ballast = std::string(3'000'000, '\n')};
  EXPECT_EQ(rig.call_together({big, big}), sequence(1, 2));
  EXPECT_EQ(stored(big.keys[0]), "2");
}

TEST_F(RedisCalls, FlushedScriptsCostNoErrorAndKeepTheOrder) {
  EXPECT_EQ(rig.call().value(), 1);
  server.command({"SCRIPT", "FLUSH"});
  EXPECT_EQ(rig.call_together(std::vector<Job>(45)), sequence(2, 46));
  EXPECT_EQ(rig.client.stats().errors, 0U);
  EXPECT_THAT(rig.log(), IsEmpty());
}

TEST_F(RedisCalls, PacksAgainWhenTheScriptAsks) {
  EXPECT_EQ(rig.call_together({{.trick = Trick::ask_once_to_repack}, {}}), sequence(1, 2));
  EXPECT_EQ(rig.client.stats().calls, 2U);
}

TEST_F(RedisCalls, EndlessRepackingEndsAtTheDeadlineWithoutAFlood) {
  Rig hasty(server.url(), patient(300ms));
  EXPECT_NE(hasty.call({.trick = Trick::always_ask_to_repack}).fate(), Fate::done);
  EXPECT_LT(hasty.client.stats().calls, 40U);
}

TEST_F(RedisCalls, AScriptThatFailsOrTalksNonsenseIsUnknownAndNotResent) {
  EXPECT_EQ(rig.call({.trick = Trick::fail_after_writing}).fate(), Fate::unknown);
  EXPECT_EQ(rig.call({.trick = Trick::fail_after_writing}).fate(), Fate::unknown);
  EXPECT_EQ(rig.call({.trick = Trick::talk_nonsense}).fate(), Fate::unknown);
  EXPECT_EQ(rig.call().value(), 4);
  EXPECT_EQ(rig.client.stats().errors, 3U);
  EXPECT_THAT(rig.log(), ElementsAre(HasSubstr("tripped"), HasSubstr("makes no sense")));
}

TEST_F(RedisCalls, RefusalsAreNotRunAndLoggedOnceEach) {
  const auto refused_while = [&](const std::vector<std::string>& cause, const std::vector<std::string>& cure) {
    server.command(cause);
    for (int i = 0; i < 3; ++i) EXPECT_EQ(rig.call().fate(), Fate::not_run) << cause[2];
    EXPECT_TRUE(rig.client.reachable(0));
    server.command(cure);
  };
  refused_while({"CONFIG", "SET", "maxmemory", "1"}, {"CONFIG", "SET", "maxmemory", "0"});
  refused_while({"ACL", "SETUSER", "default", "resetkeys"}, {"ACL", "SETUSER", "default", "allkeys"});
  EXPECT_EQ(rig.call().value(), 1);
  EXPECT_EQ(rig.client.stats().errors, 6U);
  EXPECT_THAT(rig.log(), ElementsAre(HasSubstr("OOM"), HasSubstr("NOPERM")));
}

TEST_F(RedisCalls, APrimaryShortOfReplicasRunsNothing) {
  if (server.info("redis_version").starts_with("6.")) GTEST_SKIP() << "Redis 6 lets scripts write all the same";
  server.command({"CONFIG", "SET", "min-replicas-to-write", "1"});
  EXPECT_EQ(rig.call().fate(), Fate::not_run);
  EXPECT_THAT(rig.log(), ElementsAre(HasSubstr("NOREPLICAS")));
}

TEST_F(RedisCalls, ABusyServerRunsNothing) {
  server.command({"CONFIG", "SET", "lua-time-limit", "10"});
  const std::jthread hog([&] { server.command({"EVAL", "while true do end", "0"}); });
  EXPECT_TRUE(eventually([&] { return server.command({"PING"}).at(0).starts_with("BUSY"); }));
  EXPECT_EQ(rig.call().fate(), Fate::not_run);
  server.command({"SCRIPT", "KILL"});
  EXPECT_TRUE(eventually([&] { return rig.call().fate() == Fate::done; }));
  EXPECT_EQ(stored(), "1");
}

TEST_F(RedisCalls, AParcelThatOutwaitsItsDeadlineInABatchIsNotSentAndIsNoOutage) {
  Rig hasty(server.url(), patient(1ms));
  const Batch batch;
  Count& late = hasty.send();
  std::this_thread::sleep_for(2ms);
  EXPECT_EQ(late.fate(), Fate::not_run);
  EXPECT_TRUE(hasty.client.reachable(0));
  EXPECT_EQ(stored(), "");
}

TEST_F(RedisCalls, ABacklogMayOutlastTheTimeoutWhileRedisAnswers) {
  Proxy distant(server.port());
  Rig hasty(distant.url(), patient(3s));
  distant.delay(500ms);
  EXPECT_EQ(hasty.call_together(std::vector<Job>(16'000)), sequence(1, 16'000));
  EXPECT_THAT(hasty.log(), IsEmpty());
}

TEST_F(RedisCalls, ABacklogIsNotRunIfRedisStopsAnswering) {
  Rig hasty(server.url(), patient(500ms));
  server.freeze();
  for (int i = 0; i < 5000; ++i) hasty.send();
  EXPECT_EQ(hasty.send().fate(), Fate::not_run);
  EXPECT_TRUE(eventually([&] { return !hasty.client.reachable(0); }));
}

TEST_F(RedisCalls, TheQueueIsBounded) {
  Count parcel({});
  std::atomic<int> failed = 0;
  parcel.done = [&](Fate fate) { failed += fate == Fate::done ? 0 : 1; };
  Rig waiting(server.url(), patient(1h));
  server.freeze();
  const Batch batch;
  for (int i = 0; i < 1'000'003; ++i) waiting.client.send(parcel);
  EXPECT_EQ(failed, 3);
  waiting.client.close();
  EXPECT_EQ(failed, 1'000'003);
}

TEST_F(RedisCalls, CloseWaitsForParcelsAndTheirFollowUpsAndRefusesLaterOnes) {
  const Batch unflushed;
  Count& first = rig.send({.then = [&] { rig.send(); }});
  rig.client.close();
  EXPECT_TRUE(first.settled());
  EXPECT_EQ(stored(), "2");
  Count& late = rig.send();
  EXPECT_TRUE(late.settled());
  EXPECT_EQ(late.fate(), Fate::not_run);
}

TEST_F(RedisCalls, EraseTakesItsPrefixLiterally) {
  server.command({"EVAL", "for i = 1, 2500 do redis.call('SET', ARGV[1] .. i, 1) end", "0", "a*[b]?\\:"});
  server.command({"MSET", "axb?:1", "1", "a*[b]x\\:1", "1", "other", "1"});
  rig.client.close();
  rig.client.erase("a*[b]?\\:");
  EXPECT_THAT(server.command({"DBSIZE"}), ElementsAre("3"));
  EXPECT_THROW(rig.client.erase(""), InvalidRule);
  server.kill();
  EXPECT_THROW(rig.client.erase("a"), StoreDown);
}

TEST_F(RedisCalls, ItsThreadsTakeNoSignals) {
  bool blocked = false;
  const auto look = [&] {
    sigset_t mask;
    pthread_sigmask(SIG_SETMASK, nullptr, &mask);
    blocked = sigismember(&mask, SIGTERM) == 1 && sigismember(&mask, SIGHUP) == 1;
  };
  rig.send({.then = look}).fate();
  EXPECT_TRUE(blocked);
  look();
  EXPECT_FALSE(blocked);
}

}  // namespace
}  // namespace weir::testing
