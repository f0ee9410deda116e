// What is in Redis: the stored format, TTLs, sizes, keys that are not weir's, and full memory.

#include <gmock/gmock.h>

#include "redis/script/rig.hpp"

namespace weir::testing {
namespace {

std::string hex(const std::vector<std::string>& texts) {
  std::string digits;
  for (const std::string& text : texts) {
    if (!digits.empty()) digits += ' ';
    for (const unsigned char byte : text)
      digits.append({"0123456789abcdef"[byte / 16], "0123456789abcdef"[byte % 16]});
  }
  return digits;
}

class Keys : public ScriptTest {
 protected:
  std::string stored(const std::string& key) { return hex(node.redis.list({"GET", key})); }
  std::string stored_after(const Algorithm& algorithm) {
    node.redis.text({"FLUSHALL"});
    acquire(target(algorithm), 2);
    return stored("key");
  }
};

// If one of these fails, nodes of two releases can no longer share a Redis. Add a tag rather than change a layout.
TEST_F(Keys, LimitsAreInFormat1) {
  clock.set(Time{Duration{0x0102'0304'0506}});
  EXPECT_EQ(stored_after(token_bucket(3, 1s)), "b103000040420f00000030310e0302010002000006050403020100");
  EXPECT_EQ(stored_after(token_bucket(0x100'0003, 1s)),
            "b2030000010040420f0000000605040302010080841e000006050403020100");
  EXPECT_EQ(stored_after(fixed_window(3, 1s)), "b340e01003020100020000000000");
  EXPECT_EQ(stored_after(sliding_counter(3, 1s)), "b440e0100302010040420f000000020000000000000000000000");
  EXPECT_EQ(stored_after(warm_up(3, 1s).over(2s)), "b56ac11b030201002a2c0a0000000200000042420f000000");

  const Target log = target(sliding_window(99, 1s), "log");
  for (int entry = 0; entry < 33; ++entry, clock.advance(1us)) acquire(log, 2);
  EXPECT_EQ(hex(node.redis.list({"HGET", "log", "head"})),
            "b640420f0000008689220302010000000000000021000000000000000000000000605240302070420000000000000040");
  EXPECT_EQ(hex(node.redis.list({"HGET", "log", std::string("\1\0\0\0\0\0\0", 7)})),
            "00605040302070420000000000005040");
  EXPECT_EQ(node.redis.number({"HSTRLEN", "log", std::string(7, '\0')}), 32 * 16);

  const Target slots = target(concurrency(2), "slots");
  node.run(leasing(slots, 1, 1s));
  node.run(leasing(slots, 2, 1s));
  const std::vector<std::string> members = node.redis.list({"ZRANGE", "slots", "0", "-1", "WITHSCORES"});
  EXPECT_EQ(hex({members.at(0), members.at(2), members.at(4)}),
            "01010000000000000007000000 00020000000000000007000000 b70000000032207042");
  EXPECT_EQ(std::stod(members[1]), -0x0102'0304'0506 - 1'000'033);
  EXPECT_EQ(std::stod(members[3]), 0x0102'0304'0506 + 1'000'033);
  EXPECT_EQ(members[5], "inf");
}

TEST_F(Keys, TrailersAndRecordsAreInFormat1) {
  clock.set(Time{Duration{0x0102'0304'0506}});
  const Target window = target(fixed_window(3, 1s));
  Decide step = deciding({want(window, 2)});
  step.filing = Filing{"ticket", "T", 0x300, 0x200};
  step.memo = Memo{"memo", "M"};
  node.run(step);
  EXPECT_EQ(stored("ticket"),
            "b8006080403020704200607040302070420000000000008840000000000000804001000000542b0000000000000040e0"
            "10030201000eb300000000000000000000000000b340e01003020100020000000000");
  EXPECT_EQ(stored("memo"), "b90060c0786920704200605040302070424d");

  node.run(resetting(window));
  node.run(pausing(window, 1us));
  node.run(deciding({{window, 2, 0, 0, "C"}}));
  EXPECT_EQ(stored("key"),
            "b300000000000000000000000000070504030201000605040302010040e0100302010030303030303030303030303030"
            "303031010200000000868922030201000100000043");

  Report report;
  report.key = "roster";
  report.own = {3, 0.5};
  report.life = 1;
  node.run(report);
  EXPECT_EQ(stored("roster"),
            "ba007050403020704230303030303030303030303030303031007050403020704203000000000000000000e03f");
}

TEST_F(Keys, TtlJustOutlastsEverythingInAKey) {
  Node live(server, nullptr);
  const auto expect_life = [&](const std::string& key, Micros until) {
    const Duration left = ttl(key);
    const std::vector<std::string> time = node.redis.list({"TIME"});
    const Micros expiry = std::stoll(time[0]) * 1'000'000 + std::stoll(time[1]) + micros(left);
    EXPECT_GE(expiry, until) << key;
    EXPECT_LT(expiry, until + micros(2h)) << key;
  };
  for (const Algorithm& algorithm : hourly()) {
    const Target limit = target(algorithm, std::string(to_string(algorithm.kind())));
    const Decide step = live.run(deciding({want(limit, 300)}, Action::charge));
    const Micros counts_for = step.wants[0].reading.standing_after(limit.rule->rule(), step.at, 300).reset_after;
    expect_life(limit.key, step.at.now + counts_for);
    live.run(resetting(limit));
    expect_life(limit.key, step.at.now + counts_for);
    expect_life(limit.key, live.run(pausing(limit, 50h)).at.now + micros(50h));
  }

  const Target tokens = target(token_bucket(1, 5h), "tokens");
  expect_life("tokens", live.run(deciding({want(tokens)})).at.now + micros(5h));
  Decide lease = leasing(target(concurrency(2), "slots"), 2, 7h);
  lease.filing = Filing{"ticket", "", micros(9h), micros(7h)};
  lease.memo = Memo{"memo", ""};
  const Micros now = live.run(lease).at.now;
  live.run(leasing(lease.wants[0], 4, 1s));
  expect_life("slots", now + micros(7h));
  expect_life("ticket", now + micros(9h));
  expect_life("memo", now + micros(1min));
}

TEST_F(Keys, BucketIsNoLargerThanTheUsualHash) {
  acquire(target(token_bucket(100, 1s), "one"));
  node.redis.text({"HSET", "two", "tokens", "99", "at", "1798900000.123456"});
  node.redis.text({"EXPIRE", "two", "1000"});
  EXPECT_LE(node.redis.number({"MEMORY", "USAGE", "one"}), node.redis.number({"MEMORY", "USAGE", "two"}));
}

TEST_F(Keys, OldEntriesAndLeasesAreDeleted) {
  const Target busy = target(sliding_window(1000, 100ms), "busy");
  const Target quiet = target(sliding_window(1000, 20ms), "quiet");
  const Target slots = target(concurrency(1000), "slots");
  for (std::uint64_t turn = 0; turn < 2200; ++turn, clock.advance(1ms)) {
    Decide step = leasing(slots, turn, 10ms);
    step.wants.insert(step.wants.end(), {want(busy), want(quiet)});
    node.run(step);
  }
  EXPECT_LE(node.redis.number({"HLEN", "busy"}), 8);
  EXPECT_EQ(node.redis.number({"HLEN", "quiet"}), 1);
  EXPECT_EQ(node.redis.number({"ZCARD", "slots"}), 11);
}

TEST_F(Keys, ForeignKeySpoilsOnlyItsOwnStep) {
  const std::vector<std::vector<std::string_view>> intruders{{"SET", "key", "someone else's twenty-seven"},
                                                             {"SET", "key", ""},
                                                             {"SET", "key", "\xB1\1"},
                                                             {"RPUSH", "key", "x"},
                                                             {"HSET", "key", "a", "b"},
                                                             {"HSET", "key", "head", "\xB6"},
                                                             {"ZADD", "key", "1", "member of a set"}};
  std::vector<Algorithm> algorithms = hourly();
  algorithms.push_back(concurrency(10));
  for (const auto& intruder : intruders) {
    node.redis.text({"FLUSHALL"});
    node.redis.text(intruder);
    const std::string before = node.redis.text({"DUMP", "key"});
    for (const Algorithm& algorithm : algorithms) {
      const Target bystander = target(token_bucket(10, 1h), std::string(to_string(algorithm.kind())));
      const Target foreign = target(algorithm);
      Decide both = deciding({want(bystander), want(foreign)});
      Decide again = both;
      Decide alone = deciding({want(bystander)});
      Reset reset = resetting(foreign);
      node.run_all({&both, &again, &alone, &reset});
      EXPECT_TRUE(both.spoiled && again.spoiled && reset.spoiled && acquire(foreign).spoiled);
      EXPECT_TRUE(alone.passed && !both.passed && !again.passed);
      EXPECT_EQ(remaining(bystander), 9);
    }
    Decide filed;
    filed.filing = Filing{"key", "", 1, 1};
    EXPECT_TRUE(node.run(filed).spoiled);
    EXPECT_EQ(node.redis.text({"DUMP", "key"}), before);
    EXPECT_EQ(node.redis.number({"TTL", "key"}), -1);
  }
}

TEST_F(Keys, FullRedisFailsAWholeCallButLetsGrantsFinish) {
  const Target slots = target(concurrency(2), "slots");
  const Target log = target(sliding_window(10, 1h), "log");
  Decide lease = leasing(slots, 2, 1h);
  lease.filing = Filing{"ticket", "", never, never};
  node.run(lease);
  Finish finish = settling(hold(log, 5), 1);
  finish.ticket_key = "ticket";
  finish.tenant = lease.tenant;
  finish.slots = {{slots.key}};
  node.redis.text({"CONFIG", "SET", "maxmemory", "1"});

  for (Decide step :
       {deciding({want(target(token_bucket(1, 1s)))}), leasing(slots, 4, 1s), deciding({want(log)})}) {
    Finish release = freeing(slots, 2);
    release.ticket_key = "ticket";
    EXPECT_THAT([&] { node.run_all({&release, &step}); },
                ::testing::ThrowsMessage<std::runtime_error>(::testing::HasSubstr("OOM")));
  }
  EXPECT_EQ(remaining(slots), 1);
  EXPECT_EQ(node.redis.number({"DBSIZE"}), 3);

  EXPECT_TRUE(node.run(finish).ok);
  EXPECT_EQ(remaining(slots), 2);
  EXPECT_EQ(remaining(log), 9);
}

}  // namespace
}  // namespace weir::testing
