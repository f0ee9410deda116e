// Waiters on several nodes. The clock stands still unless it is moved, so nothing here can be polling.

#include <boost/asio/detached.hpp>
#include <boost/asio/io_context.hpp>
#include <list>
#include <optional>

#include "redis/store/fleet.hpp"
#include "weir/asio.hpp"

namespace weir::testing {
namespace {

using ::testing::ElementsAre;

class Waiting : public Fleet {
 protected:
  struct Waiter {
    std::optional<Permit> permit;
    Pending pending;
  };

  void await_listeners() {
    ASSERT_TRUE(eventually([&] { return server.command({"PUBSUB", "CHANNELS"}).size() == members.size(); }));
  }

  Waiter& start(Member& node, std::string name, Wait wait = {}, const Request& request = {"p"}) {
    Waiter& waiter = waiters.emplace_back();
    auto done = [this, &waiter, name = std::move(name)](Permit permit, const std::exception_ptr& /*error*/) {
      ended.push_back(permit ? name : name + " " + std::string(to_string(permit.reason())));
      waiter.permit = std::move(permit);
    };
    waiter.pending = node.engine.async_acquire(request, std::move(wait)).start(scheduler, done);
    return waiter;
  }

  /// Runs until no answer is on its way.
  void settle() {
    loop.restart();
    loop.run();
  }
  void await_ended(std::size_t count) {
    ASSERT_TRUE(eventually([&] {
      settle();
      return ended.size() >= count;
    }));
  }

  boost::asio::io_context loop;
  AsioScheduler scheduler{loop.get_executor()};
  std::list<Waiter> waiters;
  std::vector<std::string> ended;
};

TEST_F(Waiting, CallersWhoComeTogetherAreServedInOrderOrToldAtOnce) {
  Member& node = join(token_bucket(5, 1s));
  {
    const Batch together;
    for (int caller = 0; caller < 100; ++caller) start(node, std::to_string(caller), 10s);
  }
  settle();
  ASSERT_EQ(ended.size(), 5U + 45U);
  EXPECT_EQ(ended[5], "55 rate");
  ended.clear();
  const std::uint64_t before = node.calls();
  for (int caller = 5; caller < 55; ++caller) {
    clock.advance(200ms);
    settle();
    ASSERT_THAT(std::exchange(ended, {}), ElementsAre(std::to_string(caller)));
  }
  EXPECT_LE(node.calls() - before, 4U * 50U);
}

TEST_F(Waiting, AllWhomAKeyHasRoomForAskTogether) {
  const std::vector<Limit> limits{{"user", token_bucket(1, 1h), {"user"}}, {"total", sliding_window(40, 1s)}};
  Member& node = join(limits);
  Member& other = join(limits);
  node.engine.charge({.policy = "p", .attrs = {{"user", "x"}}, .costs = {{"total", 40}}});
  for (int user = 0; user < 20; ++user) start(node, "", {}, {"p", {{"user", std::to_string(user)}}});
  settle();
  clock.advance(1s);
  loop.restart();
  while (ended.empty()) ASSERT_EQ(loop.run_one(), 1U);
  // One after another, each would take a turn of the loop to ask, and a turn to hear the answer.
  for (int turn = 0; turn < 25; ++turn) loop.run_one();
  EXPECT_TRUE(eventually([&] { return !other.peek({.attrs = {{"user", "y"}}, .costs = {{"total", 21}}}); }));
  await_ended(20);
}

TEST_F(Waiting, ALineThatMovesSlowlyLosesNoPrefetchedPermit) {
  Member& node = join({{"user", token_bucket(1, 1h), {"user"}},
                       {.name = "total", .algorithm = token_bucket(100, 1s).burst(100'000), .prefetch = true}});
  node.engine.charge({.policy = "p", .attrs = {{"user", "x"}}, .costs = {{"total", 100'000}}});
  for (int user = 0; user < 50; ++user) start(node, "", {}, {"p", {{"user", std::to_string(user)}}});
  settle();
  int refilled = 0;
  for (; ended.size() < 50; refilled += 6) {
    clock.advance(60ms);
    loop.restart();
    loop.run_one();
  }
  EXPECT_EQ(node.peek({.attrs = {{"user", "y"}}, .costs = {{"total", 100'000}}}).remaining(), refilled - 50);
}

TEST_F(Waiting, NodesWhoseCallersWaitShareAPrefetchedLimitByWeight) {
  for (const std::uint32_t weight : {1, 3}) {
    options.weight = weight;
    join({{"other", token_bucket(100'000, 1s)},
          {.name = "total", .algorithm = token_bucket(100, 1s).burst(20), .prefetch = true}});
  }
  for (auto time = 0ms; time < 6s; time += 10ms) {
    if (time == 2s) ended.clear();
    for (int node = 0; node < 2; ++node) {
      while (members[node].engine.waiters() < 10) start(members[node], std::to_string(node));
    }
    settle();
    clock.advance(10ms);
  }
  EXPECT_NEAR(static_cast<int>(std::ranges::count(ended, "0")), 100, 25);
  EXPECT_NEAR(static_cast<int>(std::ranges::count(ended, "1")), 300, 25);
}

TEST_F(Waiting, AnUrgentCallerShedsAWaiterOnlyIfItMustWaitItself) {
  const Policy policy{"p", {{"a", token_bucket(1, 1s), {"user"}}}};
  Member& node = join(policy);
  node.engine = Engine({policy}, node.store, {.max_waiters = 1});
  const Request urgent{.policy = "p", .attrs = {{"user", "b"}}, .priority = Priority::high};
  EXPECT_TRUE(node.ask(by_user("a")));
  start(node, "normal", {}, {"p", {{"user", "a"}}});
  settle();
  start(node, "passes", {}, urgent);
  settle();
  EXPECT_THAT(ended, ElementsAre("passes"));
  start(node, "waits", {}, urgent);
  await_ended(2);
  clock.advance(1s);
  await_ended(3);
  EXPECT_THAT(ended, ElementsAre("passes", "normal overload", "waits"));
}

TEST_F(Waiting, FreedSlotGoesRoundTheNodes) {
  Member& first = join(concurrency(1));
  Member& second = join(concurrency(1));
  await_listeners();
  Permit held = first.engine.try_acquire({"p"});
  for (const char* name : {"a1", "a2", "a3"}) start(first, name);
  settle();
  for (const char* name : {"b1", "b2"}) start(second, name);
  settle();

  held.release();
  for (std::size_t count = 1; count <= 5; ++count) {
    await_ended(count);
    EXPECT_EQ(ended.size(), count);
    for (Waiter& waiter : waiters) waiter.permit.reset();
  }
  EXPECT_THAT(ended, ElementsAre("a1", "b1", "a2", "b2", "a3"));
}

TEST_F(Waiting, TriesOnOneNodeDoNotStarveAWaiterOnAnother) {
  Member& greedy = join(token_bucket(10, 1s));
  Member& patient = join(token_bucket(10, 1s));
  EXPECT_EQ(greedy.admits(10), 10);
  start(patient, "large", {}, {.policy = "p", .cost = 8});
  settle();
  for (int step = 0; step < 8; ++step) {
    clock.advance(100ms);
    EXPECT_EQ(greedy.admits(3), 0);
  }
  await_ended(1);
  EXPECT_THAT(ended, ElementsAre("large"));
}

TEST_F(Waiting, HigherPriorityOnAnotherNodeGoesFirst) {
  Member& first = join(sliding_window(1, 500ms));
  Member& second = join(sliding_window(1, 500ms));
  EXPECT_EQ(first.ask(), allowed());
  start(first, "usual");
  settle();
  start(second, "urgent", {}, {.policy = "p", .priority = Priority::high});
  settle();
  clock.advance(500ms);
  await_ended(1);
  EXPECT_THAT(ended, ElementsAre("urgent"));
}

TEST_F(Waiting, WaiterThatLeavesHoldsNobodyUp) {
  options.remember_refusals = false;
  Member& first = join(fixed_window(2, 1h));
  Member& second = join(fixed_window(2, 1h));
  EXPECT_EQ(first.ask(), allowed());
  std::stop_source stop;
  start(first, "stopped", stop.get_token(), {.policy = "p", .cost = 2});
  settle();
  EXPECT_EQ(second.peek(), too_fast());
  stop.request_stop();
  await_ended(1);
  EXPECT_THAT(ended, ElementsAre("stopped cancelled"));
  EXPECT_TRUE(eventually([&] { return second.peek().allowed(); }));
  EXPECT_EQ(first.engine.waiters(), 0U);
}

TEST_F(Waiting, WaitersThatLeaveTogetherHoldNobodyUp) {
  Member& first = join(fixed_window(2, 1h));
  Member& second = join(fixed_window(2, 1h));
  EXPECT_EQ(first.ask(), allowed());
  for (const char* name : {"one", "two"}) start(first, name, {}, {.policy = "p", .cost = 2});
  settle();
  for (Waiter& waiter : waiters) waiter.pending = {};
  EXPECT_TRUE(eventually([&] { return second.peek().allowed(); }));
}

const std::vector<Limit> two_keys{{"a", sliding_window(1, 1s), {"user"}, IfMissing::skip},
                                  {"b", sliding_window(1, 1s), {"item"}, IfMissing::skip}};
const Request both_keys{"p", {{"user", "x"}, {"item", "x"}}};

TEST_F(Waiting, WaiterForTwoKeysIsNotStarvedByThoseWhoTakeOneEach) {
  Member& greedy = join(two_keys);
  Member& patient = join(two_keys);
  EXPECT_EQ(greedy.ask({{{"user", "x"}}}), allowed());
  clock.advance(500ms);
  EXPECT_EQ(greedy.ask({{{"item", "x"}}}), allowed());
  start(patient, "both", {}, both_keys);
  for (int step = 0; step < 40 && ended.empty(); ++step) {
    settle();
    for (const char* name : {"user", "item"}) greedy.ask({{{name, "x"}}});
    clock.advance(100ms);
  }
  EXPECT_THAT(ended, ElementsAre("both"));
}

TEST_F(Waiting, NodesThatWaitForTheSameTwoKeysAllGetThem) {
  for (int node = 0; node < 3; ++node) join(two_keys);
  for (int step = 0; step < 400 && ended.size() < 6; ++step) {
    if (step >= 4 && step < 22 && step % 3 == 1) start(members[1 + step % 2], "both", {}, both_keys);
    settle();
    members[0].ask({{{step % 7 < 3 ? "user" : "item", "x"}}});
    clock.advance(100ms);
  }
  EXPECT_THAT(ended, ::testing::AllOf(::testing::SizeIs(6), ::testing::Each("both")));
}

TEST_F(Waiting, EngineThatTakesOverAStoreIsWoken) {
  Member& node = join(concurrency(1));
  node.engine = Engine({{"p", {{"a", concurrency(1)}}}}, node.store);
  Permit held = node.engine.try_acquire({"p"});
  start(node, "woken");
  settle();
  held.release();
  await_ended(1);
}

TEST_F(Waiting, StopThatCrossesAGrantLosesNothing) {
  Member& node = join(fixed_window(1, 1h));
  std::stop_source stop;
  server.freeze();
  start(node, "granted", stop.get_token());
  stop.request_stop();
  loop.poll();
  server.thaw();
  await_ended(1);
  EXPECT_THAT(ended, ElementsAre("granted"));
}

TEST_F(Waiting, DeadlineEndsAWaitForASlot) {
  Member& node = join(concurrency(1));
  const Permit held = node.engine.try_acquire({"p"});
  start(node, "late", 3s);
  settle();
  clock.advance(3s);
  await_ended(1);
  EXPECT_THAT(ended, ElementsAre("late busy"));
}

TEST_F(Waiting, ResetOnAnotherNodeWakesAWaiter) {
  Member& first = join(token_bucket(1, 1h));
  Member& second = join(token_bucket(1, 1h));
  await_listeners();
  EXPECT_EQ(first.ask(), allowed());
  start(first, "woken");
  settle();
  EXPECT_TRUE(second.engine.reset({"p"}));
  await_ended(1);
  EXPECT_THAT(ended, ElementsAre("woken"));
}

TEST_F(Waiting, CoroutineAwaitsEachOperation) {
  Member& node = join(concurrency(1));
  bool finished = false;
  const auto work = [&]() -> boost::asio::awaitable<void> {
    const Request request{"p"};
    Permit permit = co_await on_asio(node.engine.async_reserve(request));
    const Decision meanwhile = co_await on_asio(node.engine.async_peek(request));
    EXPECT_EQ(meanwhile, busy());
    Later<bool> release = node.engine.async_release(permit.detach().ticket());
    finished = co_await on_asio(std::move(release));
  };
  boost::asio::co_spawn(loop, work, boost::asio::detached);
  settle();
  EXPECT_TRUE(finished);
}

}  // namespace
}  // namespace weir::testing
