// What a set of policies can say without deciding a request.

#include <algorithm>

#include "engine/policy_set.hpp"
#include "text/words.hpp"
#include "weir/error.hpp"

namespace weir::detail {

Duration PolicySet::lease_of(const Request& request) const {
  const ReadyPolicy& policy = named(request.policy);
  if (request.hold) return *request.hold;
  const Attributes& attrs = request.attrs;
  const Moment at = policy.timed ? time_.read() : Moment{};
  Micros shortest = never;
  for (const ReadyLimit& limit : policy.limits) {
    if (limit.variants.size() == 1 && !limit.rule->is_concurrency()) continue;
    if (limit.use_for(attrs, at) != LimitExplanation::Use::applies || !limit.key_of(attrs, hasher_)) continue;
    const Rule& rule = limit.variants[limit.variant_for(attrs, at)].whole();
    if (rule.is_concurrency()) shortest = std::min(shortest, rule.lease);
  }
  if (shortest == never) shortest = policy.feedback->breaker ? default_lease : 0;
  return Duration{shortest == 0 || policy.exempt.any(attrs) ? 0 : shortest};
}

Explanation PolicySet::explain(const Request& request, std::vector<Claim>& claims) const {
  using Use = LimitExplanation::Use;
  const ReadyPolicy& policy = named(request.policy);
  const Attributes& attrs = request.attrs;
  check_attributes(attrs);
  checked_cost(request.cost.value_or(1));
  check_costs(request.costs, 1);
  const Moment at = time_.read();
  Explanation all{policy.block.any(attrs), policy.exempt.any(attrs), policy.breaker_state(at.now)};
  for (const ReadyLimit& limit : policy.limits) {
    LimitExplanation& told = all.limits.emplace_back(
        LimitExplanation{.name = limit.name, .use = limit.use_for(attrs, at), .shadow = limit.shadow});
    if (told.use != Use::applies) continue;
    const std::optional<Fingerprint> key = limit.key_of(attrs, hasher_);
    if (!key) {
      told.use = Use::lacks_attribute;
      told.missing = limit.missing_from(attrs);
      continue;
    }
    const std::size_t variant = limit.variant_for(attrs, at);
    if (variant + 1 < limit.variants.size()) {
      told.override_index = variant;
      told.variant = limit.variants[variant].name;
    }
    const RulesByPriority& rules = limit.rules_of(variant, at.now);
    const Rule& rule = rule_for(rules, request.priority);
    told.algorithm = rules.back()->spec.algorithm;
    told.withheld = rules.back()->size - rule.size;
    for (const std::string& name : limit.per) {
      const Attribute* given = find_attribute(attrs, name);
      told.key.emplace_back(name, given == nullptr ? "" : given->value);
    }
    claims.push_back(claim_on(rule, *key, cost_for(rule, request, false)));
  }
  return all;
}

std::vector<PolicyStats> PolicySet::stats() const {
  const Micros now = time_.now();
  std::vector<PolicyStats> all;
  all.reserve(policies_.size());
  for (const ReadyPolicy& policy : policies_) all.push_back(policy.stats(now));
  return all;
}

std::vector<Claim> PolicySet::select(const Selection& selection, bool to_stop) const {
  const ReadyPolicy& policy = named(selection.policy);
  const Attributes& attrs = selection.attrs;
  check_attributes(attrs);
  const bool by_name = !selection.limit.empty();
  if (by_name && std::ranges::count(policy.limits, selection.limit, &ReadyLimit::name) == 0) {
    throw BadRequest("policy " + quote(policy.name) + " has no limit " + quote(selection.limit) +
                     did_you_mean(selection.limit, names_of(policy.limits), request_effort));
  }

  std::vector<Claim> claims;
  bool serves = by_name || !to_stop;
  const auto given = [&](const std::string& name) { return find_attribute(attrs, name) != nullptr; };
  for (const ReadyLimit& limit : policy.limits) {
    const bool implied = limit.per.empty() ? attrs.empty() : std::ranges::all_of(limit.per, given);
    if (by_name ? limit.name != selection.limit : !implied) continue;
    const std::optional<Fingerprint> key = limit.key_of(attrs, hasher_);
    if (!key) limit.throw_missing(attrs);
    const auto add = [&](const Rule* rule) {
      const Claim claim{rule, *key ^ rule->state_salt, 0, 0};
      if (std::ranges::count(claims, claim.key, &Claim::key) == 0) claims.push_back(claim);
    };
    serves = serves || !limit.shadow;
    add(limit.rule);
    for (const Variant& variant : limit.variants) add(&variant.whole());
  }
  if (!serves) claims.clear();
  return claims;
}

}  // namespace weir::detail
