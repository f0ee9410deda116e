// Limits that come with the call.

#include <gmock/gmock.h>

#include "store/suite.hpp"

namespace weir::testing {
namespace {

using ::testing::ElementsAre;
using Role = Item::Role;

Statement submit(Timeline& t, std::initializer_list<Item> items) { return t.engine().async_submit(items).get(); }
Decision submit(Timeline& t, const Item& item) { return submit(t, {item}).items.at(0); }

class Items {
 public:
  const Algorithm bucket = token_bucket(1, 1s).burst(5);
  const Algorithm two = fixed_window(2, 1min);
  const Algorithm ten = fixed_window(10, 1min);
};
const Items limits;

TEST_P(AnyStore, ItemIsCountedBySpaceAndKeyApartFromPolicies) {
  auto t = timeline(limits.two);
  EXPECT_EQ(t.admits(3), 2);
  EXPECT_EQ(submit(t.at(10s), {"a", "", &limits.two, 2}), allowed().leaving(0).resetting_in(50s));
  EXPECT_EQ(submit(t, {"a", "", &limits.two}), too_fast(50s));
  EXPECT_EQ(submit(t, {"a", "k", &limits.two}), allowed().leaving(1));
  EXPECT_EQ(submit(t, {"b", "", &limits.two, 3}), never().leaving(2));
  t.change_to(limits.ten);
  EXPECT_EQ(submit(t, {"a", "", &limits.ten}), allowed().leaving(7));
}

TEST_P(AnyStore, ItemsBucketKeepsItsUseAndItsRateUntilItIsCharged) {
  auto t = timeline(limits.two);
  const Algorithm faster = token_bucket(10, 1s).burst(5);
  EXPECT_EQ(submit(t, {"s", "k", &limits.bucket, 5}), allowed().resetting_in(5s));
  EXPECT_EQ(submit(t.at(500ms), {"s", "k", &faster}), too_fast(500ms));
  EXPECT_EQ(submit(t.at(1s), {"s", "k", &faster}), allowed().resetting_in(500ms));
}

TEST_P(AnyStore, ItemOfNoCostIsOverOnlyWhenNothingRemains) {
  auto t = timeline(limits.two);
  EXPECT_EQ(submit(t, {"s", "k", &limits.two, 0}), allowed().leaving(2));
  EXPECT_EQ(submit(t, {"s", "k", &limits.two, 2}), allowed());
  const Statement both = submit(t, {{"s", "k", &limits.two, 0}, {"s", "other", &limits.ten}});
  EXPECT_FALSE(both.allowed);
  EXPECT_THAT(both.items, ElementsAre(too_fast(1min), allowed().leaving(10)));
}

TEST_P(AnyStore, NegativeItemGivesBackDownToUnused) {
  auto t = timeline(limits.two);
  const Algorithm window = fixed_window(5, 1min);
  for (const Algorithm* limit : {&limits.bucket, &window}) {
    EXPECT_EQ(submit(t, {"s", "k", limit, -1}), allowed().leaving(5));
    EXPECT_EQ(submit(t, {.space = "s", .key = "k", .algorithm = limit, .cost = 7, .incurred = true}), never());
    EXPECT_EQ(submit(t, {"s", "k", limit, -1}), allowed().leaving(0));
    EXPECT_EQ(submit(t, {"s", "k", limit, -3}), allowed().leaving(2));
    EXPECT_EQ(submit(t, {"s", "k", limit, -9}), allowed().leaving(5));
    EXPECT_EQ(submit(t, {"s", "k", limit, 5}), allowed().leaving(0));
  }
}

TEST_P(AnyStore, BindingItemsAreAllOrNothingAndAddUp) {
  auto t = timeline(limits.two);
  const Item small{"s", "small", &limits.two};
  const Item large{"s", "large", &limits.ten};
  EXPECT_THAT(submit(t, {large, small, large}).items,
              ElementsAre(allowed().leaving(8), allowed().leaving(1), allowed().leaving(8)));
  const Statement refused = submit(t, {large, small, small});
  EXPECT_FALSE(refused.allowed);
  EXPECT_THAT(refused.items, ElementsAre(allowed().leaving(8), too_fast(1min).leaving(1), too_fast(1min)));
}

TEST_P(AnyStore, IncurredItemIsChargedPastItsLimitAndWhateverOthersSay) {
  auto t = timeline(limits.two);
  const Item used{"s", "used", &limits.ten, 6, Role::binding, true};
  const Item other{"s", "other", &limits.two};
  EXPECT_THAT(submit(t, {{"s", "other", &limits.two, 3}, used}).items, ElementsAre(never(), allowed().leaving(4)));
  EXPECT_THAT(submit(t, {other, used}).items, ElementsAre(allowed().leaving(2), too_fast(1min).leaving(0)));
  EXPECT_EQ(submit(t, {"s", "used", &limits.ten, -3}), allowed().leaving(1));
}

TEST_P(AnyStore, AdvisoryItemRefusesNothing) {
  auto t = timeline(limits.two);
  const Item trial{"s", "trial", &limits.two, 2, Role::advisory};
  const Item real{"s", "real", &limits.ten, 4};
  EXPECT_THAT(submit(t, {trial, {"s", "real", &limits.ten, 11}}).items, ElementsAre(allowed().leaving(2), never()));
  EXPECT_TRUE(submit(t, {trial, real}).allowed);
  const Statement second = submit(t, {trial, real});
  EXPECT_TRUE(second.allowed);
  EXPECT_THAT(second.items, ElementsAre(too_fast(), allowed().leaving(2)));
}

TEST_P(AnyStore, AlternativesRefuseOnlyTogether) {
  auto t = timeline(limits.two);
  const Item first{"s", "first", &limits.two, 2, Role::alternative};
  const Item second{"s", "second", &limits.two, 1, Role::alternative};
  const Item total{"s", "total", &limits.ten};
  EXPECT_TRUE(submit(t, {first, second, total}).allowed);
  EXPECT_TRUE(submit(t, {first, second, total}).allowed);
  const Statement third = submit(t, {first, second, total});
  EXPECT_FALSE(third.allowed);
  EXPECT_THAT(third.items, ElementsAre(too_fast(), too_fast(), allowed().leaving(8)));
}

TEST_P(AnyStore, ForgettingAnItemSaysWhetherItWasUsed) {
  auto t = timeline(limits.two);
  EXPECT_FALSE(t.engine().async_forget("s", "k").get());
  EXPECT_EQ(submit(t, {"s", "k", &limits.bucket, 5}), allowed());
  EXPECT_TRUE(t.at(4s).engine().async_forget("s", "k").get());
  EXPECT_EQ(submit(t, {"s", "k", &limits.bucket}), allowed().leaving(4));
  EXPECT_FALSE(t.at(5s).engine().async_forget("s", "k").get());
}

TEST_P(AnyStore, BadItemsAreErrorsAndChargeNothing) {
  auto t = timeline(limits.two);
  const Item good{"s", "k", &limits.two};
  const Algorithm slots = concurrency(1);
  EXPECT_THROW(submit(t, {good, {"s", "k", &slots}}), InvalidRule);
  EXPECT_THROW(submit(t, {good, {"s", "k", &limits.two, INT64_MIN}}), BadRequest);
  EXPECT_THROW(static_cast<void>(t.engine().async_submit(std::vector(bounds::max_items + 1, good))), TooLarge);
  EXPECT_EQ(submit(t, good), allowed().leaving(1));
}

}  // namespace
}  // namespace weir::testing
