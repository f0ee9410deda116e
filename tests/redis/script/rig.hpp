#pragma once

// The script on a real Redis, with no Client between.

#include <gtest/gtest.h>

#include <chrono>
#include <cstdint>
#include <deque>
#include <memory>
#include <string>
#include <vector>

#include "redis/script/script.hpp"
#include "redis/support/servers.hpp"

struct redisContext;  // NOLINT(readability-identifier-naming): hiredis's

namespace weir::testing {

using namespace std::chrono_literals;
using namespace redis;  // NOLINT(google-build-using-namespace)
using detail::Action;
using detail::never;

constexpr Micros micros(Duration length) { return length.count(); }

class Connection {
 public:
  explicit Connection(const RedisServer& server);

  /// The reply as text, with arrays flattened. Throws if it is an error.
  std::vector<std::string> list(const std::vector<std::string_view>& words);
  std::string text(const std::vector<std::string_view>& words) { return list(words).at(0); }
  std::int64_t number(const std::vector<std::string_view>& words) { return std::stoll(text(words)); }
  /// For a subscriber.
  std::vector<std::string> next_message();

 private:
  std::unique_ptr<redisContext, void (*)(redisContext*)> context_;
};

class Node {
 public:
  /// With no clock, the time is Redis's.
  Node(const RedisServer& server, ManualClock* clock, NodeId id = 1, Duration timeout = 1min);

  /// In as few calls as the script allows. Gives how many that took.
  int run_all(const std::vector<Step*>& steps);
  template <class Kind>
  Kind run(Kind step) {
    run_all({&step});
    return step;
  }
  std::string send(const Call& call);

  Connection redis;
  detail::Timeline time;
  Script script;

 private:
  std::string digest_;
};

Decide deciding(std::vector<Want> wants, Action action = Action::acquire);
Want want(const Target& target, std::int64_t cost = 1);
Finish settling(const Want& charged, std::int64_t real);
/// A tenant whose number is odd is a permit.
Tenant tenant(std::uint64_t number);
Decide leasing(const Target& slots, std::uint64_t holder, Duration life);
Finish freeing(const Target& slots, std::uint64_t holder);
Reset resetting(const Target& target);
Pause pausing(const Target& target, Duration length);
/// Of the step's first want.
Duration wait_of(const Decide& step);
/// One of each kind but concurrency. Each passes 10 at once, or 1 for a warm-up, and frees none within a minute.
std::vector<Algorithm> hourly();

class ScriptTest : public ::testing::Test {
 protected:
  const ScriptRule* rule(const Algorithm& algorithm, const RateHistory& history = {}, Micros keep = 0);
  Target target(const Algorithm& algorithm, std::string key = "key") { return {rule(algorithm), std::move(key)}; }

  Decide acquire(const Target& which, std::int64_t cost = 1) { return node.run(deciding({want(which, cost)})); }
  /// Acquires, and gives the want with its receipt.
  Want hold(const Target& which, std::int64_t cost = 1);
  std::int64_t remaining(const Target& which);
  Duration ttl(const std::string& key) { return std::chrono::milliseconds{node.redis.number({"PTTL", key})}; }

  RedisServer server;
  ManualClock clock{Time{1000h}};
  Node node{server, &clock};

 private:
  std::deque<detail::Rule> rules_;
  std::deque<ScriptRule> script_rules_;
};

}  // namespace weir::testing
