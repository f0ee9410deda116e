#include "wire/item_counts.hpp"

#include <algorithm>
#include <map>
#include <mutex>
#include <span>
#include <string>
#include <unordered_map>

namespace weir::wire {
namespace {

struct Register {
  std::mutex mutex;
  std::map<std::string, std::map<std::string, ItemCounts>> by_policy;
};

Register& the_register() {
  static Register only;
  return only;
}

}  // namespace

ItemCounts& ItemCounts::of(std::string_view policy, std::string_view limit) {
  thread_local std::unordered_map<std::string, ItemCounts*> known;
  thread_local std::string name;
  name.assign(policy).append(1, '\0').append(limit);
  ItemCounts*& counts = known[name];
  if (counts == nullptr) {
    const std::lock_guard lock(the_register().mutex);
    counts = &the_register().by_policy[std::string(policy)][std::string(limit)];
  }
  return *counts;
}

void ItemCounts::merge_into(EngineStats& stats) {
  const std::lock_guard lock(the_register().mutex);
  for (const auto& [name, limits] : the_register().by_policy) {
    auto policy = std::ranges::find(stats.policies, name, &PolicyStats::name);
    if (policy == stats.policies.end()) policy = stats.policies.insert(policy, {name, {{Reason::none, {}, 0}}});
    const std::size_t own = policy->decisions.size();
    for (const auto& [limit, counts] : limits) counts.merge_into(*policy, own, limit);
  }
}

void ItemCounts::merge_into(PolicyStats& policy, std::size_t own, const std::string& limit) const {
  for (std::size_t place = 0; place < shadow_place; ++place) {
    const DecisionCount mine{static_cast<Reason>(place), limit, counts_[place]};
    if (mine.count == 0) continue;
    const std::span earlier(policy.decisions.data(), own);
    const auto same = std::ranges::find_if(
        earlier, [&](const DecisionCount& other) { return other.reason == mine.reason && other.limit == limit; });
    if (same == earlier.end()) {
      policy.decisions.push_back(mine);
    } else {
      same->count += mine.count;
    }
  }
  const std::uint64_t shadowed = counts_[shadow_place];
  if (shadowed > 0 && std::ranges::count(policy.limits, limit, &LimitStats::name) == 0) {
    policy.limits.push_back({limit, Algorithm::Kind::fixed_window, true, shadowed});
  }
}

}  // namespace weir::wire
