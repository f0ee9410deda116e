#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "engine/ready_limit.hpp"
#include "weir/stats.hpp"

namespace weir::detail {

class PolicySet;

/// What is counted of a policy's queues. Thread-safe.
struct QueueCounts {
  std::atomic<std::size_t> waiters{0};
  std::mutex mutex;
  Histogram waits;
};

struct ReadyPolicy {
  /// Takes over the counts, breaker and adaptive state of its namesake in the rules before, if there was one.
  void carry_on(const Policy& policy, const ReadyPolicy* before, Backend& backend,
                const std::function<LoadMeter()>& new_meter);

  /// Null if it has no such limit, or for null.
  [[nodiscard]] const ReadyLimit* limit_behind(const LimitInfo* info) const {
    for (const ReadyLimit& limit : limits) {
      if (&limit.rule->info == info) return &limit;
    }
    return info == nullptr ? nullptr : limit_named(info->name);
  }
  [[nodiscard]] const ReadyLimit* limit_named(std::string_view wanted) const;
  [[nodiscard]] std::optional<BreakerState> breaker_state(Micros now) const;
  [[nodiscard]] PolicyStats stats(Micros now) const;

  std::string name;
  const PolicySet* edition = nullptr;  ///< that owns it
  std::vector<ReadyLimit> limits{};
  MatcherList exempt{};
  MatcherList block{};
  bool plain = true;                                  ///< all its limits are, and it has no breaker
  bool timed = false;                                 ///< which limits apply depends on the time
  std::shared_ptr<Counters<reason_count>> answers{};  ///< those that name no refusing limit
  std::shared_ptr<QueueCounts> queues{};
  std::shared_ptr<const Feedback> feedback{};
  const std::string* limit_names = nullptr;  ///< that outlast this edition, if it has a shadow limit
};

template <class Named>
std::vector<std::string_view> names_of(const std::vector<Named>& items) {
  std::vector<std::string_view> names;
  names.reserve(items.size());
  for (const Named& item : items) names.emplace_back(item.name);
  return names;
}

}  // namespace weir::detail
