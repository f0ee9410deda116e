// The queue of nodes that wait for a key.

#include "redis/script/rig.hpp"

namespace weir::testing {
namespace {

Decide calling(Decide step, std::string call, Priority priority = Priority::normal) {
  step.wants[0].call = std::move(call);
  step.priority = priority;
  return step;
}

class Waiting : public ScriptTest {
 protected:
  Waiting() { listener_.list({"PSUBSCRIBE", "node:*"}); }

  /// The channel's last character and the text of each message since it was last asked.
  std::string heard() {
    node.redis.text({"PUBLISH", "node:", "end"});
    std::string all;
    for (auto message = listener_.next_message(); message[3] != "end"; message = listener_.next_message()) {
      all += message[2].back() + message[3] + ' ';
    }
    return all;
  }

  static std::int64_t ahead_of(Node& who, const Target& which, Priority priority = Priority::normal) {
    return who.run(calling(deciding({want(which)}, Action::peek), "", priority)).wants[0].reading.others_ahead;
  }

  Node second{server, &clock, 2};
  Node third{server, &clock, 3};

 private:
  Connection listener_{server};
};

TEST_F(Waiting, NodesGoInTheOrderThatTheyCame) {
  const Target tokens = target(token_bucket(10, 1s));
  acquire(tokens, 10);
  const Decide large = calling(deciding({want(tokens, 5)}), "large");
  const Decide small = calling(deciding({want(tokens, 1)}), "small");
  EXPECT_EQ(wait_of(second.run(large)), 500ms);
  EXPECT_EQ(wait_of(third.run(small)), 600ms);
  EXPECT_EQ(wait_of(acquire(tokens)), 700ms);

  clock.advance(500ms);
  Take take;
  take.target = tokens;
  EXPECT_EQ(node.run(take).taken, 0);
  EXPECT_FALSE(third.run(small).passed);
  EXPECT_EQ(heard(), "");
  EXPECT_TRUE(second.run(large).passed);
  EXPECT_EQ(heard(), "3small ");
  clock.advance(100ms);
  EXPECT_TRUE(third.run(small).passed);
  EXPECT_EQ(node.redis.number({"STRLEN", tokens.key}), 27);
}

TEST_F(Waiting, HigherPriorityGoesFirst) {
  const Target window = target(sliding_window(10, 1h));
  acquire(window, 10);
  second.run(calling(deciding({want(window, 2)}), "x", Priority::low));
  third.run(calling(deciding({want(window, 3)}), "y"));
  EXPECT_EQ(ahead_of(node, window, Priority::low), 5);
  EXPECT_EQ(ahead_of(node, window), 3);
  EXPECT_EQ(ahead_of(node, window, Priority::high), 0);
  EXPECT_EQ(ahead_of(second, window, Priority::low), 3);
  second.run(calling(deciding({want(window, 4)}), "x", Priority::high));
  EXPECT_EQ(ahead_of(third, window), 4);
  EXPECT_EQ(ahead_of(second, window), 0);
}

TEST_F(Waiting, PlaceLastsWhileItsNodeAsks) {
  const Target window = target(fixed_window(1, 1h));
  const Decide step = calling(deciding({want(window)}), "x");
  acquire(window);
  second.run(step);
  third.run(step);
  clock.advance(Duration{place_life - 1});
  third.run(step);
  EXPECT_EQ(ahead_of(node, window), 2);
  clock.advance(1us);
  EXPECT_EQ(ahead_of(node, window), 1);
  EXPECT_EQ(ahead_of(third, window), 0);
}

TEST_F(Waiting, NodeQueuesOnlyForTheLimitThatRefusesIt) {
  const Target full = target(token_bucket(1, 1h), "full");
  const Target free = target(token_bucket(1, 1h), "free");
  acquire(full);
  Decide step = calling(deciding({want(full), want(free)}), "x");
  step.wants[1].call = "y";
  second.run(step);
  EXPECT_EQ(ahead_of(node, full), 1);
  EXPECT_TRUE(acquire(free).passed);
}

TEST_F(Waiting, FirstIsToldOfEarlyRoom) {
  const Target slots = target(concurrency(1), "slots");
  node.run(leasing(slots, 2, 1h));
  second.run(calling(leasing(slots, 4, 1h), "slot"));
  third.run(calling(leasing(slots, 6, 1h), "next"));
  node.run(freeing(slots, 2));
  EXPECT_EQ(heard(), "2slot ");
  EXPECT_FALSE(node.run(leasing(slots, 8, 1h)).passed);
  Withdraw withdraw;
  withdraw.target = slots;
  second.run(withdraw);
  EXPECT_EQ(heard(), "3next ");

  const Target tokens = target(token_bucket(5, 1h), "tokens");
  const Want charged = hold(tokens, 5);
  second.run(calling(deciding({want(tokens, 4)}), "tokens"));
  node.run(settling(charged, 4));
  EXPECT_EQ(heard(), "2tokens ");
  node.run(resetting(tokens));
  EXPECT_EQ(heard(), "2tokens ");
}

TEST_F(Waiting, TellReachesANodesChannelIfItMay) {
  Tell tell;
  tell.key = "any";
  tell.node = 2;
  tell.message = "hello";
  node.run(tell);
  EXPECT_EQ(heard(), "2hello ");
  EXPECT_EQ(second.script.channel(), "node:0000000000000002");
  EXPECT_EQ(node.redis.number({"DBSIZE"}), 0);

  node.redis.text({"ACL", "SETUSER", "quiet", "on", "nopass", "~*", "+@all", "-publish"});
  third.redis.text({"AUTH", "quiet", "any"});
  third.run(tell);
  EXPECT_EQ(heard(), "");
}

TEST_F(Waiting, QueueHoldsAtMost256Nodes) {
  const Target tokens = target(token_bucket(1, 1h));
  acquire(tokens);
  for (NodeId id = 10; id < 270; ++id) {
    Script other(node.time, 1s, id, "node:");
    Decide step = calling(deciding({want(tokens)}), "x", id == 269 ? Priority::high : Priority::normal);
    Parcel* const parcel = &step;
    node.send(*other.pack({&parcel, 1}));
  }
  EXPECT_EQ(ahead_of(node, tokens), 256);
  EXPECT_EQ(ahead_of(node, tokens, Priority::high), 1);
}

}  // namespace
}  // namespace weir::testing
