#include "replay/refusals.hpp"

#include <algorithm>

#include "engine/request_checks.hpp"
#include "replay/needs.hpp"

namespace weir::replay {
namespace {

std::vector<std::string> blocked_by(const Policy& policy) {
  std::vector<std::string> names;
  for (const Condition& condition : policy.block) {
    for (const Match& match : condition) {
      if (std::ranges::count(names, match.attribute) == 0) names.push_back(match.attribute);
    }
  }
  return names;
}

}  // namespace

Refusals::Refusals(const std::vector<Policy>& policies) {
  for (const Policy& policy : policies) {
    places_.emplace(policy.name, policies_.size());
    OfPolicy& added = policies_.emplace_back();
    // A total has no keys of its own, so whom it hits is told by the first limit that does.
    const auto keyed = std::ranges::find_if(policy.limits, [](const Limit& limit) { return !limit.per.empty(); });
    for (const Limit& limit : policy.limits) {
      const bool borrows = limit.per.empty() && keyed != policy.limits.end();
      added.add_cause(
          {policy.name, limit.name, limit.shadow, borrows ? keyed->per : limit.per, !is_left_out(limit)});
      added.causes.back().keyed = !limit.per.empty();
    }
    added.add_cause({policy.name, "", false, blocked_by(policy)});
  }
}

/// A key is counted one request later, when its place has come from memory.
inline void Refusals::Census::move_on_to(KeyHash key) {
  if (std::int64_t* made = latest == 0 ? nullptr : requests.follow(latest)) ++*made;
  latest = key;
  requests.followed().prefetch(key);
}

void Refusals::OfPolicy::add_cause(LimitSummary summary) {
  Cause& cause = causes.emplace_back(Cause{std::move(summary)});
  if (cause.summary.by.empty()) return;
  cause.census = std::ranges::find(censuses, cause.summary.by, &Census::by) - censuses.begin();
  if (cause.census == censuses.size()) censuses.push_back({cause.summary.by});
}

Refusals::Cause& Refusals::OfPolicy::count(std::string_view limit, const Attributes& attrs) {
  Cause& cause = *std::find_if(causes.begin(), causes.end() - 1,
                               [&](const Cause& each) { return detail::same_name(each.summary.limit, limit); });
  ++cause.summary.refused;
  if (const KeyHash key = cause.census ? censuses[*cause.census].latest : 0; key != 0) {
    cause.keys.add(key, [&] { return text_of_key(cause.summary.by, attrs); });
  }
  return cause;
}

const LimitSummary* Refusals::count(const Request& request, const Decision& decision) {
  if (!detail::same_name(policies_[latest_].causes.front().summary.policy, request.policy)) {
    latest_ = places_.find(request.policy)->second;
  }
  OfPolicy& policy = policies_[latest_];
  policy.asked = true;
  for (Census& census : policy.censuses) census.move_on_to(hash_of_key(census.by, request.attrs));
  if (decision.shadowed()) {
    for (const std::string_view limit : decision.shadow()) policy.count(limit, request.attrs);
  }
  if (decision.allowed()) return nullptr;
  const std::string_view limit = decision.limit() == nullptr ? std::string_view() : decision.limit()->name;
  // The policy's other refusals, such as a breaker's, do not depend on who asks.
  const bool keyed = !limit.empty() || decision.reason() == Reason::blocked;
  Cause& cause = keyed ? policy.count(limit, request.attrs) : policy.causes.back();
  ++cause.by_reason[static_cast<std::size_t>(decision.reason())];
  return &cause.summary;
}

void Refusals::summarise(Results& results) {
  for (OfPolicy& policy : policies_) {
    for (Census& census : policy.censuses) census.move_on_to(0);
    for (const Cause& cause : policy.causes) {
      if (!cause.summary.limit.empty() || cause.summary.refused > 0) {
        LimitSummary& limit = results.limits.emplace_back(cause.summary);
        limit.affected = cause.keys.summary(cause.census ? &policy.censuses[*cause.census].requests : nullptr);
        limit.tried &= limit.refused > 0 || (policy.asked && (!cause.keyed || limit.affected.all_keys > 0));
      }
      for (std::size_t reason = 0; reason < cause.by_reason.size(); ++reason) {
        if (cause.by_reason[reason] == 0) continue;
        results.refusals[{cause.summary.policy, cause.summary.limit, static_cast<Reason>(reason)}] =
            cause.by_reason[reason];
      }
    }
  }
}

}  // namespace weir::replay
