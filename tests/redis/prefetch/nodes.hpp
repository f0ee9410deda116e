#pragma once

// Several nodes in one process, on one Redis and one manual clock.

#include <gtest/gtest.h>

#include <atomic>
#include <deque>
#include <future>
#include <memory>
#include <string>

#include "redis/prefetch.hpp"
#include "redis/script/script.hpp"
#include "redis/support/servers.hpp"

namespace weir::redis {

using namespace std::chrono_literals;

struct TestRule {
  explicit TestRule(const Algorithm& algorithm) : rule({.policy = "p", .limit = "l", .algorithm = algorithm}) {}

  detail::Rule rule;
  ScriptRule script{rule, {}};
};

struct PrefetchingNode {
  PrefetchingNode(const std::string& url, ManualClock& clock, NodeId id, std::uint32_t weight)
      : time(&clock),
        script(time, patience, id, "test:"),
        client(url, {.timeout = patience, .log = [](Severity, std::string_view) {}}, script),
        prefetcher(client, time, weight,
                   [this](const ScriptRule&, detail::Fingerprint, std::int64_t count) { spent += count; }) {}
  PrefetchingNode(const PrefetchingNode&) = delete;
  ~PrefetchingNode() { client.close(); }

  Drawn draw(const Draw& wanted) {
    if (Drawn drawn; prefetcher.try_draw(wanted, drawn)) return drawn;
    return start(wanted).get();
  }
  bool passes(const Draw& wanted) { return draw(wanted).result == Drawn::Result::taken; }

  std::future<Drawn> start(const Draw& wanted) {
    auto promise = std::make_shared<std::promise<Drawn>>();
    prefetcher.draw(wanted, [promise](const Drawn& drawn) { promise->set_value(drawn); });
    return promise->get_future();
  }

  /// Of that many tries.
  std::int64_t passed(const Draw& wanted, int tries) {
    std::int64_t count = 0;
    for (int i = 0; i < tries; ++i) count += passes(wanted) ? 1 : 0;
    return count;
  }

  void run(Step& step) {
    auto promise = std::make_shared<std::promise<Fate>>();
    step.done = [promise](Fate fate) { promise->set_value(fate); };
    client.send(step);
    ASSERT_EQ(promise->get_future().get(), Fate::done);
  }

  /// What Redis has left, once all that this node has sent has run.
  std::int64_t left_in_redis(const Draw& wanted) {
    Decide peek;
    peek.action = detail::Action::peek;
    peek.wants.push_back({{wanted.rule, std::string(wanted.name)}});
    run(peek);
    return peek.wants.front().reading.standing(wanted.rule->rule(), peek.at).remaining;
  }

  static constexpr Duration patience = 30s;

  std::atomic<std::int64_t> spent = 0;
  detail::Timeline time;
  Script script;
  Client client;
  Prefetcher prefetcher;
};

class Nodes : public ::testing::Test {
 protected:
  PrefetchingNode& add_node(std::uint32_t weight = 1) {
    return nodes.emplace_back(server.url(), clock, nodes.size() + 1, weight);
  }

  Draw key_under(const Algorithm& algorithm, std::int64_t cost = 1) {
    return {.rule = &rules.emplace_back(algorithm).script, .key = {1, 1}, .name = "key", .cost = cost};
  }

  weir::testing::RedisServer server;
  ManualClock clock{Time{std::chrono::days{20'000}}};
  std::deque<TestRule> rules;
  std::deque<PrefetchingNode> nodes;
};

/// One of each kind that can be prefetched, and a bucket that holds only 10 ms of its rate.
inline auto limits_of_a_thousand_a_second() {
  return ::testing::Values(token_bucket(1000, 1s), token_bucket(1000, 1s).burst(10), fixed_window(1000, 1s),
                           sliding_window(1000, 1s), sliding_counter(1000, 1s));
}

inline std::string name_of_limit(const ::testing::TestParamInfo<Algorithm>& info) {
  return std::string(to_string(info.param.kind())) + "_of_" + std::to_string(info.param.size());
}

}  // namespace weir::redis

namespace weir {

inline void PrintTo(const Algorithm& algorithm, std::ostream* out) { *out << to_string(algorithm.kind()); }

}  // namespace weir
