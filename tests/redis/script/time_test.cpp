// Redis's own clock, calendars, and nodes that disagree on a limit's numbers.

#include "redis/script/boundaries.hpp"
#include "redis/script/bytes.hpp"
#include "redis/script/rig.hpp"

namespace weir::testing {
namespace {

using Times = ScriptTest;
using Disagreement = ScriptTest;
namespace chrono = std::chrono;

/// An hour ahead of UTC until a date, and then half an hour more.
class ShiftingZone final : public TimeZone {
 public:
  explicit ShiftingZone(chrono::sys_seconds shift) : shift_(shift) {}
  [[nodiscard]] chrono::seconds offset_at(chrono::sys_seconds time) const override {
    return time < shift_ ? 60min : 90min;
  }
  [[nodiscard]] chrono::sys_seconds start_of(chrono::local_days date) const override {
    const chrono::sys_seconds midnight{date.time_since_epoch()};
    return midnight - offset_at(midnight - 1h);
  }

 private:
  chrono::sys_seconds shift_;
};

std::vector<Algorithm> calendars(chrono::sys_seconds shift) {
  const auto zone = std::make_shared<ShiftingZone>(shift);
  return {fixed_window(1, chrono::months{1}),
          fixed_window(1, chrono::weeks{1}),
          fixed_window(1, 24h).timezone(zone),
          fixed_window(1, 1h).timezone(zone),
          fixed_window(1, 7ms).timezone(zone),
          fixed_window(1, 1s).timezone(zone),
          fixed_window(1, chrono::months{3}).timezone(zone)};
}

/// The end of the window in a fixed window's key.
Micros stored_end(Node& node, const std::string& key) {
  const std::string value = node.redis.text({"GET", key});
  return ByteReader(std::string_view(value).substr(1)).integer<7>();
}

detail::Bucket rate(const Algorithm& algorithm) {
  return std::get<detail::Bucket>(detail::make_kernel(algorithm, 0));
}

/// Moves one of the times at the start of a call, as if this node's estimate were wrong.
std::string with_time(const Call& call, std::size_t which, Micros time) {
  std::string head(call.arguments[0]);
  std::string number;
  ByteWriter(number).numbers(time);
  return head.replace(8 * which, 8, number);
}

TEST_F(Times, CalendarWindowsEndWhereTheGridSays) {
  for (const Algorithm& algorithm : calendars(chrono::sys_seconds{1001h})) {
    node.redis.text({"FLUSHALL"});
    const Target window = target(algorithm);
    const detail::Grid& grid = *grid_of(window.rule->rule());
    Micros end = 0;
    clock.set(Time{1001h - 2 * std::min<Duration>(algorithm.period().length(), 48h)});
    for (int turn = 0; turn < 8; ++turn) {
      ASSERT_TRUE(acquire(window).passed);
      end = grid.end_of_window(node.time.read(), end);
      ASSERT_EQ(stored_end(node, window.key), end);
      if (turn == 5) clock.step_wall_clock(-1ms);  // which leaves a sliver
      clock.set(Time{Duration{end}});
    }
  }
}

TEST_F(Times, CalendarWindowsFollowRedissClock) {
  Node live(server, nullptr);
  for (const Algorithm& algorithm : calendars(chrono::floor<chrono::seconds>(chrono::system_clock::now() + 30s))) {
    node.redis.text({"FLUSHALL"});
    const Target window = target(algorithm);
    Decide step = deciding({want(window)});
    step.receipts = true;
    step = live.run(step);
    ByteReader receipt(step.wants[0].receipt);
    receipt.integer<7>();
    EXPECT_EQ(receipt.integer<7>(), grid_of(window.rule->rule())->end_of_window(step.at, 0));
  }
}

TEST_F(Times, OnlyFinishingIsWelcomeLate) {
  Node live(server, nullptr, 1, 1ms);
  const Target tokens = target(token_bucket(10, 1h));
  const auto runs_late = [&](auto step) {
    Parcel* const parcel = &step;
    const auto call = live.script.pack({&parcel, 1});
    live.redis.list({"BLPOP", "nothing", "0.02"});
    return call->unpack(live.send(*call));
  };
  Take take;
  take.target = tokens;
  EXPECT_FALSE(runs_late(deciding({want(tokens)})));
  EXPECT_FALSE(runs_late(take));
  EXPECT_FALSE(runs_late(pausing(tokens, 1h)));
  EXPECT_FALSE(runs_late(resetting(tokens)));
  EXPECT_EQ(node.redis.number({"DBSIZE"}), 0);
  EXPECT_TRUE(runs_late(settling(want(tokens), 3)));
  EXPECT_EQ(node.redis.number({"DBSIZE"}), 1);
}

TEST_F(Times, WrongEstimateCostsOneResend) {
  for (const chrono::hours error : {-2000h, 2000h}) {
    node.redis.text({"FLUSHALL"});
    Node live(server, nullptr);
    Decide step = deciding({want(target(fixed_window(10, chrono::months{1})))}, Action::peek);
    Parcel* const parcel = &step;
    const auto call = live.script.pack({&parcel, 1});
    const std::string head = with_time(*call, 0, live.script.now(0).now + micros(error));
    call->arguments[0] = head;
    EXPECT_FALSE(call->unpack(live.send(*call)));
    EXPECT_GT(chrono::abs(Duration{live.script.now(0).now} - chrono::system_clock::now().time_since_epoch()),
              1999h);

    step.action = Action::acquire;
    EXPECT_EQ(live.run_all({&step}), 2);
    EXPECT_EQ(step.wants[0].reading.standing(step.wants[0].rule->rule(), step.at).remaining, 10);
    EXPECT_EQ(live.run_all({&step}), 1);
  }
}

TEST_F(Times, ReadingNeverOverstatesALaterOrLargerWait) {
  const Target window = target(sliding_window(10, 10s));
  for (int entry = 0; entry < 5; ++entry, clock.advance(1s)) acquire(window, 2);
  const Decide first = acquire(window, 3);
  for (; clock.now() < Time{1000h + 15s}; clock.advance(1s)) {
    for (std::int64_t wanted = 3; wanted < 25; ++wanted) {
      const Decide peek = node.run(deciding({{window, 3, wanted - 3}}, Action::peek));
      EXPECT_LE(first.wants[0].reading.plan(window.rule->rule(), peek.at, {3, wanted - 3}).wait,
                micros(wait_of(peek)));
    }
  }
}

TEST_F(Disagreement, BucketAtAnUnknownRateTakesTheAskersFromSince) {
  const Algorithm slow = token_bucket(1, 1s).burst(100);
  const Algorithm fast = token_bucket(5, 1s).burst(100);
  acquire(target(slow), 100);
  clock.advance(12s);
  EXPECT_EQ(remaining({rule(fast, {.changes = {}, .in_force = {}, .since = micros(1000h + 10s)}), "key"}), 10 + 10);
  EXPECT_EQ(remaining({rule(fast), "key"}), 60);
  EXPECT_EQ(remaining({rule(fast, {.changes = {}, .in_force = {rate(slow)}}), "key"}), 12);
  EXPECT_EQ(remaining(target(slow)), 12);
}

TEST_F(Disagreement, RateThatComesBackStillFollowsItsHistory) {
  const Algorithm slow = token_bucket(1, 1s).burst(100);
  const Algorithm fast = token_bucket(5, 1s).burst(100);
  acquire(target(slow), 100);
  clock.advance(10s);
  const RateHistory history{
      {{micros(1000h + 1s), rate(slow), rate(fast)}, {micros(1000h + 3s), rate(fast), rate(slow)}}, {rate(slow)}};
  const Target back{rule(slow, history), "key"};
  EXPECT_EQ(remaining(back), 1 + 10 + 7);
  acquire(back);
  EXPECT_EQ(remaining(back), 17);
}

TEST_F(Disagreement, LimitOfZeroLeavesTheRateAlone) {
  const Target tokens = target(token_bucket(10, 10s));
  acquire(tokens, 10);
  const Target closed = target(token_bucket(0, 1h));
  const Decide refused = acquire(closed);
  EXPECT_FALSE(refused.passed);
  EXPECT_EQ(refused.wants[0].reading.standing(closed.rule->rule(), refused.at).reset_after, micros(10s));
  EXPECT_LT(ttl("key"), 24h + 1min);
}

TEST_F(Disagreement, RefusalUnderSlowerNumbersExtendsTheTtl) {
  const std::vector<std::pair<Algorithm, Algorithm>> changes{
      {token_bucket(10, 1s), token_bucket(10, 100h)},
      {sliding_window(10, 1s), sliding_window(10, 100h)},
      {warm_up(10, 1s).over(1s), warm_up(10, 400h).over(1s)}};
  for (const auto& [before, after] : changes) {
    node.redis.text({"FLUSHALL"});
    acquire(target(before), 10);
    EXPECT_FALSE(acquire(target(after)).passed);
    EXPECT_GT(ttl("key"), 100h);
    EXPECT_FALSE(acquire(target(before)).passed);
    EXPECT_GT(ttl("key"), 100h);
  }
}

TEST_F(Disagreement, ShorterSlidingWindowKeepsWhatALongerNeeds) {
  const Target longer = target(sliding_window(5, 100h));
  const Target shorter = target(sliding_window(5, 1s));
  acquire(longer);
  for (int entry = 0; entry < 4; ++entry) {
    clock.advance(10h);
    acquire(shorter);
  }
  EXPECT_GT(ttl("key"), 100h);
  EXPECT_EQ(wait_of(acquire(longer)), 60h);

  clock.advance(200h);
  acquire(shorter);
  EXPECT_LT(ttl("key"), 25h);
}

}  // namespace
}  // namespace weir::testing
