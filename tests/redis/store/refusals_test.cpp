// Refusals that a node repeats without asking Redis.

#include "redis/store/fleet.hpp"

namespace weir::testing {
namespace {

class Refusals : public Fleet {
 protected:
  static bool repeats(Member& node, const Call& call = {}) {
    const std::uint64_t before = node.store.stats().remembered;
    node.ask(call);
    return node.store.stats().remembered > before;
  }
};

TEST_F(Refusals, FloodIsAnsweredHereAndStillExactly) {
  for (const Algorithm& limit :
       {token_bucket(1, 1s), fixed_window(1, 1s), sliding_window(1, 1s), leaky_bucket(1, 1s)}) {
    clock.set(std::chrono::ceil<std::chrono::seconds>(clock.now()));
    Member& node = join(limit);
    EXPECT_EQ(node.admits(1002), 1);
    EXPECT_EQ(node.store.stats().remembered, 1000U);
    clock.advance(99ms);
    EXPECT_EQ(node.ask(), too_fast(901ms).by("a").resetting_in(901ms));
    EXPECT_TRUE(repeats(node));
    clock.advance(1ms);
    EXPECT_FALSE(repeats(node));
  }
}

TEST_F(Refusals, RetryPassesOnTime) {
  Member& node = join(token_bucket(100, 1s).burst(1));
  EXPECT_EQ(node.admits(3), 1);
  clock.advance(10ms - 1us);
  EXPECT_EQ(node.ask(), too_fast(1us));
  clock.advance(1us);
  EXPECT_EQ(node.ask(), allowed());
}

TEST_F(Refusals, OnlyThatKeyAndThatCostOrMore) {
  Member& node = join({{"a", sliding_window(10, 1h), {"user"}}});
  EXPECT_EQ(node.admits(2, by_user("a", 6)), 1);
  EXPECT_TRUE(repeats(node, by_user("a", 7)));
  EXPECT_EQ(node.ask(by_user("a", 11)), never());
  EXPECT_EQ(node.ask(by_user("b", 6)), allowed());
  EXPECT_EQ(node.ask(by_user("a", 4)), allowed());
  EXPECT_EQ(node.ask(by_user("a", 7)), too_fast().leaving(0));
}

TEST_F(Refusals, ReleaseResetAndReloadEndThem) {
  Member& slots = join(concurrency(1));
  const Ticket ticket = slots.ask().ticket();
  EXPECT_EQ(slots.ask(), busy());
  EXPECT_TRUE(repeats(slots));
  EXPECT_TRUE(slots.engine.release(ticket));
  Permit permit = slots.engine.try_acquire({"p"});
  EXPECT_EQ(slots.ask(), busy());
  permit.release();
  EXPECT_EQ(slots.ask(), allowed());

  Member& rate = join(token_bucket(1, 1h));
  EXPECT_EQ(rate.admits(3), 1);
  EXPECT_TRUE(rate.engine.reset({"p"}));
  EXPECT_EQ(rate.admits(3), 1);
  rate.engine.reload({{"p", {{"a", token_bucket(2, 1h)}}}});
  EXPECT_EQ(rate.admits(3), 1);
}

TEST_F(Refusals, OneLimitsRefusalSparesTheOthersToo) {
  Member& node = join({{"each", token_bucket(5, 1h), {"user"}}, {"total", token_bucket(1, 1h)}});
  EXPECT_EQ(node.admits(2, by_user("a")), 1);
  EXPECT_TRUE(repeats(node, by_user("b")));
  EXPECT_EQ(node.ask(by_user("c")), too_fast(1h).by("total"));
}

TEST_F(Refusals, NeverStillGoesBeforeRate) {
  for (const Scope scope : {Scope::shared, Scope::node}) {
    options.prefix += "x";
    Member& node =
        join({{.name = "a", .algorithm = token_bucket(1, 1h), .scope = scope}, {"b", token_bucket(9, 1h)}});
    EXPECT_EQ(node.admits(3), 1);
    EXPECT_EQ(node.ask({.costs = {{"b", 10}}}), never().by("b"));
  }
}

}  // namespace
}  // namespace weir::testing
