// What nodes on one Redis have in common.

#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <fstream>
#include <thread>

#include "redis/store/fleet.hpp"

namespace weir::testing {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::StartsWith;

class Sharing : public Fleet {};

std::vector<Limit> one_of_each() {
  return {{"bucket", token_bucket(3, 1s).burst(1)},
          {"leaky", leaky_bucket(1, 1min)},
          {"fixed", fixed_window(5, 1min)},
          {"sliding", sliding_window(5, 1min)},
          {"counter", sliding_counter(5, 1500ms)},
          {"warm", warm_up(2, 1s).over(4s)},
          {"slots", concurrency(2)}};
}

TEST_F(Sharing, ThreadsOnSeveralNodesAdmitExactlyTheLimit) {
  const std::vector<Limit> limits{{"total", sliding_window(300, 1h)}, {"each", token_bucket(100, 1h), {"user"}}};
  std::atomic<int> admitted{0};
  for (int node = 0; node < 3; ++node) join(limits);
  {
    std::deque<std::jthread> threads;
    for (int caller = 0; caller < 12; ++caller) {
      threads.emplace_back(
          [&, caller] { admitted += members[caller % 3].admits(60, by_user(std::to_string(caller % 4))); });
    }
  }
  EXPECT_EQ(admitted, 300);
}

TEST_F(Sharing, CallsMadeTogetherShareAScriptCall) {
  Member& node = join({{"total", token_bucket(150, 1h)}, {"each", fixed_window(60, 1h), {"user"}}});
  const std::uint64_t before = node.calls();
  std::vector<Later<Permit>> answers;
  {
    const Batch batch;
    for (int turn = 0; turn < 200; ++turn)
      answers.push_back(node.engine.async_reserve(Member::request(by_user(turn < 100 ? "a" : "b"))));
  }
  for (int turn = 0; turn < 200; ++turn) {
    const Permit permit = std::move(answers[turn]).get();
    ASSERT_EQ(permit.allowed(), turn % 100 < 60) << turn;
    ASSERT_EQ(permit.remaining(), std::max(59 - turn % 100, 0)) << turn;
  }
  EXPECT_LE(node.calls() - before, 10U);
}

TEST_F(Sharing, TicketWorksFromAnyNodeOnce) {
  const std::vector<Limit> limits{{"tokens", fixed_window(10, 1h)}, {"slots", concurrency(1).lease(10s)}};
  Member& first = join(limits);
  Member& second = join(limits);
  const Ticket ticket = first.ask(costing(8)).ticket();
  clock.advance(9s);
  EXPECT_TRUE(second.engine.renew(ticket));
  clock.advance(9s);
  EXPECT_EQ(second.ask(), busy());
  EXPECT_THROW(second.engine.release(ticket, {.costs = {{"token", 1}}}), BadRequest);
  EXPECT_TRUE(second.engine.release(ticket, {.cost = 3}));
  EXPECT_FALSE(first.engine.release(ticket));
  EXPECT_EQ(second.peek(costing(8)), too_fast().leaving(7));
  EXPECT_EQ(second.ask(), allowed());
}

TEST_F(Sharing, TheNodeThatGaveATicketRenewsOrReleasesItInOneCall) {
  options.unlisted = true;  // so that it sends no heartbeats
  Member& node = join(concurrency(1));
  const Ticket ticket = node.ask().ticket();
  EXPECT_TRUE(node.engine.renew(ticket));
  EXPECT_TRUE(node.engine.release(ticket));
  EXPECT_EQ(node.calls(), 3U);
  EXPECT_FALSE(node.engine.release(ticket));
}

TEST_F(Sharing, IdIsKnownToEveryNode) {
  const std::vector<Limit> limits{{"tokens", token_bucket(1, 1h)}, {"slots", concurrency(5)}};
  Member& first = join(limits);
  Member& second = join(limits);
  const Decision granted = first.ask({.id = "order-1"});
  EXPECT_EQ(second.ask(), too_fast());
  const Decision again = second.ask({.id = "order-1"});
  EXPECT_EQ(again, allowed().by("tokens").leaving(0));
  EXPECT_EQ(again.ticket(), granted.ticket());
}

TEST_F(Sharing, OutcomeReachesTheBreakerOfTheNodeThatGranted) {
  const Policy policy{.name = "p", .limits = {{"a", token_bucket(9, 1h)}}, .breaker = Breaker{.min_calls = 1}};
  Member& first = join(policy);
  Member& second = join(policy);
  ASSERT_TRUE(second.engine.release(first.ask().ticket(), {.outcome = Outcome::failed}));
  EXPECT_TRUE(eventually([&] { return first.peek().reason() == Reason::breaker_open; }));
  EXPECT_TRUE(second.ask());
}

TEST_F(Sharing, SampleIsTheSameOnEveryNode) {
  const Override closed{.when = {}, .algorithm = fixed_window(0, 1h), .sample = percent(50), .name = "closed"};
  const Limit limit{.name = "a", .algorithm = token_bucket(9, 1h), .per = {"user"}, .overrides = {closed}};
  Member& first = join({limit});
  Member& second = join({limit});
  std::string seen_by_first;
  std::string seen_by_second;
  for (const char* user : {"a", "b", "c", "d", "e", "f", "g", "h", "i", "j", "k", "l"}) {
    seen_by_first += first.ask(by_user(user)) ? "" : user;
    seen_by_second += second.ask(by_user(user)) ? "" : user;
  }
  EXPECT_EQ(seen_by_first, seen_by_second);
  EXPECT_EQ(seen_by_first, "dhjkl") << "nodes of different versions must agree too";
}

TEST_F(Sharing, ReserveHoldsAgainstPrefetchOnOtherNodes) {
  const Limit limit{.name = "a", .algorithm = token_bucket(1000, 100h), .prefetch = true, .reserve = {percent(20)}};
  Member& first = join({limit});
  Member& second = join({limit});
  EXPECT_EQ(first.admits(2000), 800);
  EXPECT_EQ(second.admits(2000, {.priority = Priority::high}), 200);
}

TEST_F(Sharing, NodeLimitIsCountedApartAndStillAllOrNothing) {
  const std::vector<Limit> limits{{.name = "self", .algorithm = token_bucket(3, 1h), .scope = Scope::node},
                                  {"all", token_bucket(5, 1h)}};
  Member& first = join(limits);
  Member& second = join(limits);
  EXPECT_EQ(first.admits(9), 3);
  EXPECT_EQ(second.admits(9), 2);
  EXPECT_TRUE(second.engine.reset({.policy = "p", .limit = "all"}));
  EXPECT_EQ(second.admits(9), 1);
  EXPECT_EQ(second.ask(), too_fast().by("self"));
  EXPECT_THAT(keys(), ElementsAre("weir:1:%nodes", "weir:1:p:all:tb"));
}

TEST_F(Sharing, CallsOnTheirWayCannotOverrunANodeLimit) {
  Member& node = join(
      {{.name = "self", .algorithm = fixed_window(3, 1h), .scope = Scope::node}, {"all", token_bucket(50, 1h)}});
  std::vector<Later<Permit>> answers;
  {
    const Batch batch;
    for (int turn = 0; turn < 20; ++turn) answers.push_back(node.engine.async_reserve({"p"}));
  }
  EXPECT_EQ(std::ranges::count_if(answers, [](auto& answer) { return std::move(answer).get().allowed(); }), 3);
  EXPECT_TRUE(node.engine.reset({.policy = "p", .limit = "self"}));
  EXPECT_EQ(node.peek({.costs = {{"all", 50}}}), too_fast().by("all").leaving(47));
}

TEST_F(Sharing, NodesOwnSlotIsFreedFromAnotherNode) {
  const std::vector<Limit> limits{{.name = "self", .algorithm = concurrency(1), .scope = Scope::node}};
  Member& first = join(limits);
  Member& second = join(limits);
  ASSERT_TRUE(eventually([&] { return server.command({"PUBSUB", "CHANNELS"}).size() == 2; }));
  const Ticket ticket = first.ask().ticket();
  EXPECT_EQ(first.ask(), busy());
  EXPECT_TRUE(second.engine.release(ticket));
  EXPECT_TRUE(eventually([&] { return first.peek().allowed(); }));
}

TEST_F(Sharing, NodesThatDisagreeOnNumbersEachHoldTheirOwn) {
  options.remember_refusals = false;
  for (const auto& limit : {token_bucket, fixed_window, sliding_window, sliding_counter}) {
    Member& old = join(limit(10, 1h));
    Member& raised = join(limit(30, 1h));
    int by_old = 0;
    int by_raised = 0;
    for (int turn = 0; turn < 40; ++turn) {
      by_old += old.admits(1);
      by_raised += raised.admits(1);
    }
    EXPECT_EQ(by_old, 5);
    EXPECT_EQ(by_raised, 25);
  }
}

TEST_F(Sharing, RestartWithANewRateAppliesItAtOnce) {
  EXPECT_EQ(join(token_bucket(1, 24h)).admits(2), 1);
  members.clear();
  Member& restarted = join(token_bucket(1, 1s));
  EXPECT_EQ(restarted.ask(), too_fast(1s));
}

TEST_F(Sharing, KeysHaveTheirNamesAndAllExpire) {
  options.memory.clock = nullptr;
  Member& node = join(one_of_each());
  const Ticket ticket = node.ask({.id = "x"}).ticket();
  EXPECT_TRUE(node.engine.pause({"p"}, 1min));
  EXPECT_THAT(keys(), ElementsAre("weir:1:%id:0d3c547df9df8dca473768d708b64ee1", "weir:1:%nodes",
                                  "weir:1:%ticket:" + ticket.text(), "weir:1:p:bucket:tb",
                                  "weir:1:p:counter:sc1500000us", "weir:1:p:fixed:fw60", "weir:1:p:leaky:lb",
                                  "weir:1:p:sliding:sw", "weir:1:p:slots:cc", "weir:1:p:warm:wu"));
  for (const std::string& key : keys()) {
    const long life = std::stol(server.command({"PTTL", key}).at(0));
    EXPECT_GT(life, key.starts_with("weir:1:p:") ? 30'000 : 0) << key;
    EXPECT_LT(life, 200'000) << key;
  }
}

TEST_F(Sharing, ValuesStayTextInAKeysName) {
  options.prefix = "shop";
  Member& node = join({{"a", token_bucket(1, 1h), {"user", "ip"}, IfMissing::share}});
  EXPECT_EQ(node.ask({{{"user", "{a} b%\n"}, {"ip", "::1"}}}), allowed());
  EXPECT_EQ(node.ask({{{"user", "%none"}}}), allowed());
  const std::string long_value(4000, 'x');
  EXPECT_EQ(node.ask({{{"user", long_value}}}), allowed());
  EXPECT_THAT(keys(), ElementsAre("shop:1:%nodes", "shop:1:p:a:tb:%3a%3a1:%7ba%7d%20b%25%0a",
                                  "shop:1:p:a:tb:%none:%25none", StartsWith("shop:1:p:a:tb:%sha")));
}

TEST_F(Sharing, ScratchStoreLeavesNothing) {
  options.scratch = true;
  EXPECT_EQ(join(one_of_each()).ask(), allowed());
  members.clear();
  EXPECT_THAT(keys(), ElementsAre());
}

TEST_F(Sharing, PermitRenewsItsLeaseAndPutsALostSlotBack) {
  options.memory.clock = nullptr;
  options.remember_refusals = false;
  Member& holder = join(concurrency(1).lease(600ms));
  Member& other = join(concurrency(1).lease(600ms));
  Permit permit = holder.engine.try_acquire({"p"});
  server.command({"FLUSHALL"});
  EXPECT_TRUE(eventually([&] { return other.peek() == busy(); }));
  permit.release();
  EXPECT_EQ(other.peek(), allowed());
}

TEST_F(Sharing, UnclaimedPermitGoesBack) {
  Member& node = join({{"tokens", fixed_window(1, 1h)}, {"slots", concurrency(1)}});
  server.freeze();
  static_cast<void>(node.engine.async_reserve({"p"}));
  server.thaw();
  EXPECT_TRUE(eventually([&] { return node.peek().allowed(); }));
}

TEST_F(Sharing, BadSettlementThrowsAndKeepsThePermit) {
  Member& node = join({{"tokens", token_bucket(10, 1s)}, {"slots", concurrency(1)}});
  Permit permit = node.engine.async_reserve({"p"}).get();
  EXPECT_THROW(permit.settle({.costs = {{"typo", 1}}}), BadRequest);
  permit.release();
  EXPECT_TRUE(eventually([&] { return node.peek().allowed(); }));
}

TEST_F(Sharing, RecordWithAnotherTagIsAnError) {
  Member& node = join(concurrency(1));
  const Ticket ticket = node.ask().ticket();
  const std::string spoil =
      "local _, last = redis.call('GET', KEYS[1]):find(ARGV[1], 1, true) "
      "return redis.call('SETRANGE', KEYS[1], last, 'x')";
  server.command({"EVAL", spoil, "1", "weir:1:%ticket:" + ticket.text(), "weir:1:p:a:cc"});
  EXPECT_THROW(join(concurrency(1)).engine.release(ticket), StoreDown);
}

TEST_F(Sharing, BatchHoldsUpNeitherAWaitNorTheStoresEnd) {
  options.timeout = 900ms;  // less than the heartbeat, which would send it too
  const Batch batch;
  const Permit permit = join(token_bucket(1, 1s)).engine.async_acquire({"p"}).get();
  EXPECT_TRUE(permit && !permit.degraded());
  members.clear();
  EXPECT_THAT(keys(), ElementsAre("weir:1:p:a:tb"));
}

TEST_F(Sharing, ForkedChildHasItsOwnConnectionAndTickets) {
#if defined(__SANITIZE_THREAD__) || defined(__SANITIZE_ADDRESS__)
  GTEST_SKIP() << "the sanitizers' own locks do not survive a fork with threads";
#endif
  Member& node = join({{"tokens", token_bucket(100, 1h)}, {"slots", concurrency(3)}});
  Permit parents = node.engine.try_acquire({"p"});
  const pid_t child = fork();
  if (child == 0) {
    parents.release();
    const Decision decision = node.ask();
    _exit(decision && !decision.degraded() ? 0 : 1);
  }
  EXPECT_EQ(node.ask(), allowed());
  int status = -1;
  ASSERT_EQ(waitpid(child, &status, 0), child);
  EXPECT_EQ(status, 0);
  EXPECT_EQ(node.ask(), busy());
}

TEST_F(Sharing, BadOptionsAndAWrongPasswordAreErrors) {
  EXPECT_THROW(RedisStore(server.url(), {.prefix = "a{b}"}), InvalidRule);
  EXPECT_THROW(RedisStore(server.url(), {.timeout = 0s}), InvalidRule);
  EXPECT_THROW(RedisStore(server.url(), {.weight = 0}), InvalidRule);
  EXPECT_THROW(RedisStore(server.url(), {.hash_tags = 0}), InvalidRule);
  EXPECT_THROW(RedisStore("redis://nobody:wrong@" + server.address(), options), StoreDown);

  server.command({"ACL", "SETUSER", "narrow", "on", ">word", "~other:*", "+@all"});
  EXPECT_THAT([&] { RedisStore("redis://narrow:word@" + server.address(), options); },
              ::testing::ThrowsMessage<StoreDown>(HasSubstr("prefix")));
}

TEST_F(Sharing, DocumentedAclIsEnough) {
  std::ifstream manual(WEIR_SOURCE_DIR "/docs/redis.md");
  std::vector<std::string> words;
  for (std::string word; manual >> word && (words.empty() || word != "```");) {
    if (word == "SETUSER") words.emplace_back("ACL");
    if (!words.empty()) words.push_back(word);
  }
  ASSERT_THAT(server.command(words), ElementsAre("OK"));
  options.memory.clock = nullptr;
  Member& node = join({"p", one_of_each()}, "redis://weir:PASSWORD@" + server.address());
  const Ticket ticket = node.ask({.id = "x"}).ticket();
  EXPECT_TRUE(node.engine.renew(ticket));
  EXPECT_TRUE(node.engine.pause({"p"}, 1min));
  EXPECT_TRUE(node.engine.release(ticket, {.cost = 0}));
  EXPECT_TRUE(node.engine.reset({"p"}));
  EXPECT_TRUE(eventually([&] { return server.command({"PUBSUB", "CHANNELS"}).size() == 1; }));
  EXPECT_EQ(log(), "");
}

TEST(Spanning, RepeatOnAnotherNodeIsFoundWhateverAShadowSays) {
  const RedisCluster cluster;
  ManualClock clock;
  const Policy policy{"p",
                      {{"each", token_bucket(9, 9h), {"user"}, IfMissing::skip},
                       {.name = "trial", .algorithm = token_bucket(1, 1s), .shadow = true}}};
  const RedisOptions options{.timeout = 30s, .remember_refusals = false, .memory = {.clock = &clock}};
  Member first(cluster.url(), policy, options);
  Member second(cluster.url(), policy, options);
  for (const Attributes& attrs : {Attributes{{"user", "ann"}}, Attributes{{"user", "bob"}}, Attributes{}}) {
    const Call call{.attrs = attrs, .hold = 1min, .id = "order"};
    ASSERT_TRUE(first.ask());
    const Decision granted = first.ask(call);
    ASSERT_TRUE(granted.shadowed());
    clock.advance(1s);
    EXPECT_EQ(second.ask(call).ticket(), granted.ticket());
    ASSERT_TRUE(eventually([&] { return !first.peek().shadowed(); })) << "the repeat charged the shadow";
  }
  EXPECT_TRUE(eventually([&] { return second.peek(by_user("ann")) == allowed().leaving(8); }));
}

TEST(Spanning, PolicyOverSeveralSlotsGivesBackAndReportsTheLongestWait) {
  const RedisCluster cluster;
  ManualClock clock;
  const Policy policy{"p", {{"total", token_bucket(40, 40h)}, {"each", sliding_window(2, 1min), {"user"}}}};
  std::deque<Member> nodes;
  for (int node = 0; node < 2; ++node) {
    nodes.emplace_back(cluster.url(), policy,
                       RedisOptions{.timeout = 30s, .remember_refusals = false, .memory = {.clock = &clock}});
  }
  std::atomic<int> admitted{0};
  {
    std::deque<std::jthread> threads;
    for (int caller = 0; caller < 4; ++caller) {
      threads.emplace_back([&, caller] {
        for (int user = 0; user < 60; ++user)
          admitted += nodes[caller % 2].admits(2, by_user(std::to_string(user)));
      });
    }
  }
  EXPECT_EQ(admitted, 40);
  EXPECT_EQ(nodes[0].ask(by_user("0")), too_fast(1h).by("total"));
  EXPECT_TRUE(nodes[0].engine.reset({"p"}));
  EXPECT_TRUE(eventually([&] { return nodes[0].peek(by_user("59")) == allowed().by("each").leaving(2); }));
  for (const auto& server : cluster.servers) EXPECT_NE(server->command({"DBSIZE"}).at(0), "0");
}

}  // namespace
}  // namespace weir::testing
