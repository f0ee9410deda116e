#include "replay/needs.hpp"

#include <algorithm>
#include <set>

#include "rules/conditions.hpp"

namespace weir::replay {
namespace {

const char* const never_supplied = "never-supplied";

bool needs_release(const Limit& limit) {
  return limit.algorithm.kind() == Algorithm::Kind::concurrency ||
         std::ranges::any_of(limit.overrides, [](const Override& override) {
           return override.algorithm.kind() == Algorithm::Kind::concurrency;
         });
}

}  // namespace

std::vector<std::string> attributes_of(const std::vector<Policy>& policies) {
  std::set<std::string> names;
  for (const Policy& policy : policies) {
    for (const Limit& limit : policy.limits) names.insert(limit.per.begin(), limit.per.end());
    for (const Match* match : rules::matches_in(policy)) names.insert(match->attribute);
  }
  return {names.begin(), names.end()};
}

bool is_left_out(const Limit& limit) {
  return !limit.when.empty() && limit.when.front().attribute == never_supplied;
}

Policy without_endings(Policy policy, std::vector<std::string>& notes) {
  for (Limit& limit : policy.limits) {
    const std::string name = policy.name + "/" + limit.name;
    if (needs_release(limit)) {
      limit.when = {{never_supplied, {"*"}}};  // rather than erased, as a policy needs a limit
      notes.push_back(name +
                      " was not tried: it counts requests in progress, and a log does not say when they end");
    } else if (limit.adaptive) {
      notes.push_back(name + " stayed at its starting rate: a log does not say what the load was");
    }
    limit.adaptive.reset();
  }
  if (policy.breaker) {
    notes.push_back("the breaker of " + policy.name +
                    " was not tried: a log does not say when and how requests end");
  }
  policy.breaker.reset();
  return policy;
}

}  // namespace weir::replay
