#include "replay/needs.hpp"

#include <algorithm>
#include <set>

#include "engine/needs_release.hpp"
#include "rules/conditions.hpp"

namespace weir::replay {
namespace {

const char* const never_supplied = "never-supplied";

/// Whether it admits more in the course of `span` than at one instant.
bool spaces_within(const Algorithm& algorithm, std::chrono::duration<double> span) {
  const std::int64_t at_once = algorithm.kind() == Algorithm::Kind::warm_up ? 1 : algorithm.size();
  return static_cast<double>(algorithm.count()) * (span / algorithm.period().length()) >
         static_cast<double>(at_once);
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
    if (detail::takes_slots(limit)) {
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

void note_bunching(const std::vector<Policy>& policies, std::chrono::seconds grain, Results& results) {
  const char* const unit = grain.count() == 1 ? "second" : "minute";
  for (const LimitSummary& found : results.limits) {
    if (found.refused == 0 || found.limit.empty()) continue;
    const std::vector<Limit>& limits = std::ranges::find(policies, found.policy, &Policy::name)->limits;
    const Limit& limit = *std::ranges::find(limits, found.limit, &Limit::name);
    if (!detail::any_algorithm(limit, [&](const Algorithm& each) { return spaces_within(each, grain); })) continue;
    results.notes.push_back(found.policy + "/" + found.limit + " may refuse far fewer than this: it spaces " +
                            "requests out, and the recording puts all those of a " + unit + " at one instant");
  }
}

}  // namespace weir::replay
