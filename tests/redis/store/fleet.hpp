#pragma once

#include <gmock/gmock.h>

#include <algorithm>
#include <deque>
#include <mutex>
#include <string>
#include <utility>
#include <vector>

#include "redis/support/proxy.hpp"
#include "redis/support/servers.hpp"
#include "store/timeline.hpp"
#include "weir/redis.hpp"

namespace weir::testing {

/// One process's worth of weir, with one policy, "p".
struct Member {
  Member(const std::string& url, const Policy& policy, const RedisOptions& options)
      : store(url, options), engine({policy}, store) {}

  static Request request(const Call& call) {
    return {"p", call.attrs, call.cost, call.costs, call.hold, call.id, call.priority};
  }
  Decision ask(const Call& call = {}) { return engine.decide(request(call)); }
  Decision peek(const Call& call = {}) { return engine.peek(request(call)); }
  int admits(int times, const Call& call = {}) {
    int admitted = 0;
    while (times-- > 0) admitted += ask(call) ? 1 : 0;
    return admitted;
  }
  [[nodiscard]] std::uint64_t calls() const { return store.stats().calls; }

  RedisStore store;
  Engine engine;
};

/// Several nodes on one real Redis and one manual clock.
class Fleet : public ::testing::Test {
 protected:
  Member& join(const Policy& policy, const std::string& url = "") {
    return members.emplace_back(url.empty() ? server.url() : url, policy, options);
  }
  Member& join(std::vector<Limit> limits) { return join(Policy{"p", std::move(limits)}); }
  /// With one limit, named "a".
  Member& join(const Algorithm& algorithm) { return join({Limit{"a", algorithm}}); }

  std::vector<std::string> keys() const {
    std::vector<std::string> names = server.command({"KEYS", "*"});
    std::ranges::sort(names);
    return names;
  }
  std::string log() {
    const std::lock_guard lock(log_mutex_);
    return log_;
  }

  RedisServer server;
  ManualClock clock{Time{1000h}};
  RedisOptions options{.timeout = 30s, .memory = {.clock = &clock}, .log = [this](Severity, std::string_view line) {
                         const std::lock_guard lock(log_mutex_);
                         log_.append(line).append("\n");
                       }};

 private:
  std::mutex log_mutex_;
  std::string log_;

 protected:
  std::deque<Member> members;
};

}  // namespace weir::testing
