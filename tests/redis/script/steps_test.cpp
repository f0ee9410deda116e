// What steps.hpp promises of each step.

#include "redis/script/rig.hpp"

namespace weir::testing {
namespace {

using Steps = ScriptTest;

Read reading(const std::string& key) {
  Read step;
  step.ticket_key = key;
  return step;
}

Renew renewing(const Target& slots, std::uint64_t holder, Duration life) {
  Renew step;
  step.tenant = tenant(holder);
  step.slots = {{slots.key, micros(life)}};
  return step;
}

Finish undoing(const Want& charged) {
  Finish step = settling(charged, 0);
  step.undo = true;
  return step;
}

TEST_F(Steps, DecideChargesEveryWantOrNone) {
  for (const Algorithm& algorithm : {token_bucket(3, 1h), sliding_window(3, 1h)}) {
    node.redis.text({"FLUSHALL"});
    const Target wide = target(token_bucket(10, 1h), "wide");
    const Target narrow = target(algorithm, "narrow");
    EXPECT_TRUE(node.run(deciding({want(wide, 2), want(narrow, 2)})).passed);
    EXPECT_FALSE(node.run(deciding({want(wide, 2), want(narrow, 2)})).passed);
    EXPECT_EQ(remaining(wide), 8);
    EXPECT_EQ(remaining(narrow), 1);
  }
}

TEST_F(Steps, ChargeWithoutDebtStopsAtEmpty) {
  const auto charge = [&](const Target& which) {
    Decide step = deciding({want(which, 50)}, Action::charge);
    step.into_debt = false;
    node.run(step);
  };
  const Target bucket = target(token_bucket(10, 10s), "bucket");
  charge(bucket);
  EXPECT_EQ(wait_of(acquire(bucket)), 1s);
  node.run(deciding({want(bucket, 5)}, Action::charge));
  charge(bucket);
  EXPECT_EQ(wait_of(acquire(bucket)), 6s);

  const Target warming = target(warm_up(2, 1s).over(4s), "warming");
  charge(warming);
  charge(warming);
  EXPECT_EQ(wait_of(acquire(warming)), 1375ms);
}

TEST_F(Steps, MemoIsRecalledForAMinute) {
  const Target queue = target(leaky_bucket(1, 1h).queue(9));
  acquire(queue);
  Decide step = deciding({want(queue)}, Action::peek);
  step.max_delay = never;
  step.memo = Memo{"memo", "first"};
  EXPECT_FALSE(node.run(step).recalled);
  step.action = Action::acquire;
  EXPECT_FALSE(node.run(step).recalled);
  EXPECT_EQ(node.run(step).recalled, "first");
  EXPECT_EQ(node.run(step).recalled_go_at, micros(1001h));
  EXPECT_EQ(remaining(queue), 8);
  const Decide repeat = node.run(step);
  EXPECT_EQ(repeat.wants[0].reading.standing(queue.rule->rule(), repeat.at).remaining, 8);

  Remember remember;
  remember.memo = {"memo", std::string("a\0b", 3)};
  clock.advance(1min - 1us);
  node.run(remember);
  EXPECT_EQ(node.run(step).recalled, remember.memo.text);
  clock.advance(1us);
  node.run(remember);
  EXPECT_FALSE(node.run(step).recalled);
}

TEST_F(Steps, TicketIsReadRenewedAndFinishedOnce) {
  const Target slots = target(concurrency(1), "slots");
  const Target tokens = target(token_bucket(10, 100h), "tokens");
  Decide step = leasing(slots, 2, 10s);
  step.wants.push_back(want(tokens, 8));
  step.delay = micros(5s);
  step.filing = Filing{"ticket", "text", micros(20s), micros(10s)};
  ASSERT_TRUE(node.run(step).passed);

  const Read found = node.run(reading("ticket"));
  EXPECT_EQ(found.text, "text");
  ASSERT_EQ(found.receipts.size(), 2);
  EXPECT_EQ(wait_of(node.run(leasing(slots, 4, 1s))), 15s);

  Renew renew = renewing(slots, 2, 10s);
  renew.ticket_key = "ticket";
  clock.advance(14s);
  EXPECT_TRUE(node.run(renew).ok);
  EXPECT_EQ(wait_of(node.run(leasing(slots, 4, 1s))), 10s);
  clock.advance(10s);
  EXPECT_FALSE(node.run(renew).ok);

  Finish finish;
  finish.ticket_key = "ticket";
  finish.differences = {{tokens, found.receipts[1], 8, 3}};
  EXPECT_TRUE(node.run(finish).ok);
  EXPECT_FALSE(node.run(finish).ok);
  EXPECT_EQ(remaining(tokens), 7);
  EXPECT_FALSE(node.run(reading("ticket")).text);
  EXPECT_EQ(node.redis.number({"EXISTS", "ticket"}), 0);
}

TEST_F(Steps, TicketEndsAfterItsLife) {
  Decide step;
  step.filing = Filing{"ticket", "", micros(1s), micros(1s)};
  node.run(step);
  clock.advance(1s - 1us);
  EXPECT_TRUE(node.run(reading("ticket")).text);
  clock.advance(1us);
  EXPECT_FALSE(node.run(reading("ticket")).text);
}

TEST_F(Steps, SlotsAreFreedByTheirHoldersOrTheirLeases) {
  const Target slots = target(concurrency(2));
  EXPECT_TRUE(node.run(leasing(slots, 1, 3s)).passed);
  EXPECT_TRUE(node.run(leasing(slots, 2, 5s)).passed);
  EXPECT_EQ(wait_of(node.run(leasing(slots, 3, 1s))), 3s);
  node.run(freeing(slots, 3));
  EXPECT_EQ(remaining(slots), 0);
  node.run(freeing(slots, 2));
  EXPECT_EQ(remaining(slots), 1);
  clock.advance(3s);
  EXPECT_EQ(remaining(slots), 2);

  Renew renew = renewing(slots, 1, 1s);
  EXPECT_FALSE(node.run(renew).ok);
  node.run(leasing(slots, 4, Duration{never}));
  node.run(leasing(slots, 5, Duration{never}));
  renew.insist = true;
  EXPECT_TRUE(node.run(renew).ok);
  node.run(freeing(slots, 4));
  EXPECT_EQ(remaining(slots), 0);
  clock.advance(100'000h);
  EXPECT_EQ(remaining(slots), 1);
}

TEST_F(Steps, ResetSparesPermitsSlots) {
  const Target slots = target(concurrency(5));
  for (std::uint64_t holder = 1; holder <= 5; ++holder) node.run(leasing(slots, holder, 1h));
  node.run(resetting(slots));
  EXPECT_EQ(remaining(slots), 2);
  EXPECT_FALSE(node.run(renewing(slots, 2, 1h)).ok);
  node.run(freeing(slots, 1));
  EXPECT_EQ(remaining(slots), 3);
}

TEST_F(Steps, ResetLiftsAPauseAndStopsEarlierRefunds) {
  for (const Algorithm& algorithm : hourly()) {
    SCOPED_TRACE(to_string(algorithm.kind()));
    const Target limit = target(algorithm, std::string(to_string(algorithm.kind())));
    const Want before = hold(limit, 10);
    node.run(pausing(limit, 2h));
    node.run(resetting(limit));
    const Want after = hold(limit, 10);
    node.run(settling(before, 0));
    EXPECT_EQ(remaining(limit), 0);
    node.run(undoing(after));
    EXPECT_EQ(remaining(limit), 10);
  }
}

TEST_F(Steps, PauseRefusesUntilTheLatestEnds) {
  for (const Algorithm& algorithm : hourly()) {
    const Target limit = target(algorithm, std::string(to_string(algorithm.kind())));
    const Pause pause = node.run(pausing(limit, 2s));
    node.run(pausing(limit, 1s));
    clock.advance(2s - 1us);
    const Decide refused = acquire(limit);
    EXPECT_FALSE(refused.passed);
    EXPECT_EQ(refused.wants[0].reading.paused_until, pause.at.now + micros(2s));
    clock.advance(1us);
    EXPECT_TRUE(acquire(limit).passed);
  }
}

TEST_F(Steps, UndoLeavesAnUntouchedKeyAsItWas) {
  for (const Algorithm& algorithm : {token_bucket(10, 1s), leaky_bucket(10, 1s).queue(9), warm_up(9, 9ms).over(9s),
                                     fixed_window(10, 1ms).align(Align::first_request)}) {
    const Target limit = target(algorithm, std::string(to_string(algorithm.kind())));
    hold(limit, 3);
    const std::string before = node.redis.text({"GET", limit.key});
    clock.advance(20ms);
    const Want charged = hold(limit, 5);
    clock.advance(70ms);
    node.run(undoing(charged));
    EXPECT_EQ(node.redis.text({"GET", limit.key}), before);
  }
}

TEST_F(Steps, UndoRefundsATouchedKeyUnlessItIsLeaky) {
  for (const Algorithm& algorithm : {token_bucket(10, 1h), leaky_bucket(10, 1h).queue(9)}) {
    const Target limit = target(algorithm, std::string(to_string(algorithm.kind())));
    const Want first = hold(limit, 4);
    hold(limit, 1);
    node.run(undoing(first));
    EXPECT_EQ(remaining(limit), limit.rule->rule().is_leaky() ? 5 : 9);
  }
}

TEST_F(Steps, TakeGetsWhatThereIs) {
  for (const Algorithm& algorithm :
       {token_bucket(10, 1h), fixed_window(10, 1h), sliding_window(10, 1h), sliding_counter(10, 1h)}) {
    Take take;
    take.target = target(algorithm, std::string(to_string(algorithm.kind())));
    take.least = 2;
    take.most = 6;
    EXPECT_EQ(node.run(take).taken, 6);
    const Take second = node.run(take);
    EXPECT_EQ(second.taken, 4);
    EXPECT_EQ(second.reading.standing(take.target.rule->rule(), second.at).remaining, 4);
    node.run(settling({take.target, 4, 0, 0, "", false, {}, second.receipt}, 3));
    EXPECT_EQ(node.run(take).taken, 0);
    take.least = 1;
    node.run(pausing(take.target, 1ms));
    EXPECT_EQ(node.run(take).taken, 0);
    clock.advance(1ms);
    EXPECT_EQ(node.run(take).taken, 1);
  }
}

TEST_F(Steps, ReportListsTheOtherLiveNodes) {
  const auto report = [](Node& who, std::uint32_t weight, Duration life) {
    Report step;
    step.key = "roster";
    step.own = {weight, weight + 0.5};
    step.life = micros(life);
    std::vector<double> others;
    for (const Report::Entry& entry : who.run(step).others) others.push_back(entry.weight * 100 + entry.demand);
    return others;
  };
  Node second(server, &clock, 2);
  Node third(server, &clock, 3);
  EXPECT_EQ(report(node, 1, 9s), std::vector<double>{});
  EXPECT_EQ(report(second, 2, 1s), std::vector{101.5});
  EXPECT_EQ(report(second, 4, 1s), std::vector{101.5});
  EXPECT_EQ(report(third, 3, 9s), (std::vector{101.5, 404.5}));
  clock.advance(1s);
  EXPECT_EQ(report(third, 3, 0s), std::vector{101.5});
  EXPECT_EQ(report(node, 1, 0s), std::vector<double>{});
  EXPECT_EQ(node.redis.number({"EXISTS", "roster"}), 0);
}

}  // namespace
}  // namespace weir::testing
