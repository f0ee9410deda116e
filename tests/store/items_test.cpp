// Limits that come with the call.

#include <gmock/gmock.h>

#include "store/suite.hpp"

namespace weir::testing {
namespace {

using ::testing::ElementsAre;
using Role = Item::Role;

Statement submit(Timeline& t, std::initializer_list<Item> items) { return t.engine().async_submit(items).get(); }
Decision submit(Timeline& t, const Item& item) { return submit(t, {item}).items.at(0); }

const Algorithm one_a_second = token_bucket(1, 1s).burst(5);
const Algorithm two_a_minute = fixed_window(2, 1min);
const Algorithm ten_a_minute = fixed_window(10, 1min);

TEST_P(AnyStore, ItemIsCountedBySpaceAndKeyApartFromPolicies) {
  auto t = timeline(two_a_minute);
  EXPECT_EQ(t.admits(3), 2);
  EXPECT_EQ(submit(t.at(10s), {"a", "", &two_a_minute, 2}), allowed().leaving(0).resetting_in(50s));
  EXPECT_EQ(submit(t, {"a", "", &two_a_minute}), too_fast(50s));
  EXPECT_EQ(submit(t, {"a", "k", &two_a_minute}), allowed().leaving(1));
  EXPECT_EQ(submit(t, {"b", "", &two_a_minute, 3}), never().leaving(2));
  t.change_to(ten_a_minute);
  EXPECT_EQ(submit(t, {"a", "", &ten_a_minute}), allowed().leaving(7));
}

TEST_P(AnyStore, ItemsBucketKeepsItsUseAndItsRateUntilItIsCharged) {
  auto t = timeline(two_a_minute);
  const Algorithm faster = token_bucket(10, 1s).burst(5);
  EXPECT_EQ(submit(t, {"s", "k", &one_a_second, 5}), allowed().resetting_in(5s));
  EXPECT_EQ(submit(t.at(500ms), {"s", "k", &faster}), too_fast(500ms));
  EXPECT_EQ(submit(t.at(1s), {"s", "k", &faster}), allowed().resetting_in(500ms));
}

TEST_P(AnyStore, ItemOfNoCostIsOverOnlyWhenNothingRemains) {
  auto t = timeline(two_a_minute);
  EXPECT_EQ(submit(t, {"s", "k", &two_a_minute, 0}), allowed().leaving(2));
  EXPECT_EQ(submit(t, {"s", "k", &two_a_minute, 2}), allowed());
  const Statement both = submit(t, {{"s", "k", &two_a_minute, 0}, {"s", "other", &ten_a_minute}});
  EXPECT_FALSE(both.allowed);
  EXPECT_THAT(both.items, ElementsAre(too_fast(1min), allowed().leaving(10)));
}

TEST_P(AnyStore, NegativeItemGivesBackDownToUnused) {
  auto t = timeline(two_a_minute);
  const Algorithm window = fixed_window(5, 1min);
  for (const Algorithm* limit : {&one_a_second, &window}) {
    EXPECT_EQ(submit(t, {"s", "k", limit, -1}), allowed().leaving(5));
    EXPECT_EQ(submit(t, {.space = "s", .key = "k", .algorithm = limit, .cost = 7, .incurred = true}), never());
    EXPECT_EQ(submit(t, {"s", "k", limit, -1}), allowed().leaving(0));
    EXPECT_EQ(submit(t, {"s", "k", limit, -3}), allowed().leaving(2));
    EXPECT_EQ(submit(t, {"s", "k", limit, -9}), allowed().leaving(5));
    EXPECT_EQ(submit(t, {"s", "k", limit, 5}), allowed().leaving(0));
  }
}

TEST_P(AnyStore, BindingItemsAreAllOrNothingAndAddUp) {
  auto t = timeline(two_a_minute);
  const Item small{"s", "small", &two_a_minute};
  const Item large{"s", "large", &ten_a_minute};
  EXPECT_THAT(submit(t, {large, small, large}).items,
              ElementsAre(allowed().leaving(8), allowed().leaving(1), allowed().leaving(8)));
  const Statement refused = submit(t, {large, small, small});
  EXPECT_FALSE(refused.allowed);
  EXPECT_THAT(refused.items, ElementsAre(allowed().leaving(8), too_fast(1min).leaving(1), too_fast(1min)));
}

TEST_P(AnyStore, IncurredItemIsChargedPastItsLimitAndWhateverOthersSay) {
  auto t = timeline(two_a_minute);
  const Item used{"s", "used", &ten_a_minute, 6, Role::binding, true};
  const Item other{"s", "other", &two_a_minute};
  EXPECT_THAT(submit(t, {{"s", "other", &two_a_minute, 3}, used}).items,
              ElementsAre(never(), allowed().leaving(4)));
  EXPECT_THAT(submit(t, {other, used}).items, ElementsAre(allowed().leaving(2), too_fast(1min).leaving(0)));
  EXPECT_EQ(submit(t, {"s", "used", &ten_a_minute, -3}), allowed().leaving(1));
}

TEST_P(AnyStore, AdvisoryItemRefusesNothing) {
  auto t = timeline(two_a_minute);
  const Item trial{"s", "trial", &two_a_minute, 2, Role::advisory};
  const Item real{"s", "real", &ten_a_minute, 4};
  EXPECT_THAT(submit(t, {trial, {"s", "real", &ten_a_minute, 11}}).items,
              ElementsAre(allowed().leaving(2), never()));
  EXPECT_TRUE(submit(t, {trial, real}).allowed);
  const Statement second = submit(t, {trial, real});
  EXPECT_TRUE(second.allowed);
  EXPECT_THAT(second.items, ElementsAre(too_fast(), allowed().leaving(2)));
}

TEST_P(AnyStore, AlternativesRefuseOnlyTogether) {
  auto t = timeline(two_a_minute);
  const Item first{"s", "first", &two_a_minute, 2, Role::alternative};
  const Item second{"s", "second", &two_a_minute, 1, Role::alternative};
  const Item total{"s", "total", &ten_a_minute};
  EXPECT_TRUE(submit(t, {first, second, total}).allowed);
  EXPECT_TRUE(submit(t, {first, second, total}).allowed);
  const Statement third = submit(t, {first, second, total});
  EXPECT_FALSE(third.allowed);
  EXPECT_THAT(third.items, ElementsAre(too_fast(), too_fast(), allowed().leaving(8)));
}

TEST_P(AnyStore, ForgettingAnItemSaysWhetherItWasUsed) {
  auto t = timeline(two_a_minute);
  EXPECT_FALSE(t.engine().async_forget("s", "k").get());
  EXPECT_EQ(submit(t, {"s", "k", &one_a_second, 5}), allowed());
  EXPECT_TRUE(t.at(4s).engine().async_forget("s", "k").get());
  EXPECT_EQ(submit(t, {"s", "k", &one_a_second}), allowed().leaving(4));
  EXPECT_FALSE(t.at(5s).engine().async_forget("s", "k").get());
}

TEST_P(AnyStore, BadItemsAreErrorsAndChargeNothing) {
  auto t = timeline(two_a_minute);
  const Item good{"s", "k", &two_a_minute};
  const Algorithm slots = concurrency(1);
  EXPECT_THROW(submit(t, {good, {"s", "k", &slots}}), InvalidRule);
  EXPECT_THROW(submit(t, {good, {"s", "k", &two_a_minute, INT64_MIN}}), BadRequest);
  EXPECT_THROW(static_cast<void>(t.engine().async_submit(std::vector(bounds::max_items + 1, good))), TooLarge);
  EXPECT_EQ(submit(t, good), allowed().leaving(1));
}

}  // namespace
}  // namespace weir::testing
