#include "engine/policy_set.hpp"

#include <algorithm>
#include <bit>

#include "engine/hasher.hpp"
#include "engine/request_checks.hpp"
#include "text/words.hpp"
#include "weir/error.hpp"

namespace weir::detail {
namespace {

constexpr Fingerprint missing_value{1, 0};

bool any_matches(const std::vector<Matcher>& matchers, const Attributes& attrs) {
  return !matchers.empty() &&
         std::ranges::any_of(matchers, [&](const Matcher& matcher) { return matcher.matches(attrs); });
}

/// Zero if a charge leaves this limit out.
std::int64_t cost_for(const Rule& rule, const Request& request, bool charging) {
  if (charging && rule.is_concurrency()) return 0;
  if (const LimitCost* named = find_cost(request.costs, rule.spec.limit)) return named->cost;
  return request.cost.value_or(charging && !request.costs.empty() ? 0 : 1);
}

/// A repeat would be allowed without holding what the first permit does.
void check_repeatable(const Order& order) {
  const auto takes_slot = [](const Claim& claim) { return claim.rule->is_concurrency(); };
  if (order.terms.action != Action::acquire || order.terms.holder != Holder::permit) return;
  if (order.terms.hold > 0 || std::ranges::any_of(order.claims, takes_slot)) {
    throw BadRequest("a permit that holds something cannot be given twice, so it takes no `id`; use decide()");
  }
}

template <class Named>
std::vector<std::string_view> names_of(const std::vector<Named>& items) {
  std::vector<std::string_view> names;
  names.reserve(items.size());
  for (const Named& item : items) names.emplace_back(item.name);
  return names;
}

/// Never 0.
std::uint64_t hash_of(const Condition& condition, const Hasher& hasher) {
  std::uint64_t sum = 0;  // in any order
  for (const Match& match : condition) {
    for (const std::string& pattern : match.any_of)
      sum += hasher.join(hasher(match.attribute), hasher(pattern)).low;
  }
  return sum | 1U;
}

void add_specs(const Policy& policy, const Limit& limit, const Hasher& hasher, std::vector<RuleSpec>& specs) {
  const std::size_t first = specs.size();
  specs.push_back({policy.name, limit.name, 0, limit.algorithm});
  for (const Override& override : limit.overrides) {
    specs.push_back(
        {policy.name, limit.name, hash_of(override.when, hasher), override.algorithm.inheriting(limit.algorithm)});
  }
  const auto slides = [](const RuleSpec& spec) { return spec.algorithm.kind() == Algorithm::Kind::sliding_window; };
  const std::span added = std::span(specs).subspan(first);
  Micros keep = 0;
  for (const RuleSpec& spec : added) keep = std::max(keep, slides(spec) ? effective_period(spec.algorithm) : 0);
  Sharing sharing{limit.per, limit.scope, limit.prefetch, policy.on_store_failure};
  std::ranges::sort(sharing.per);
  for (RuleSpec& spec : added) {
    spec.keep = slides(spec) ? keep : 0;
    spec.sharing = sharing;
  }
}

}  // namespace

PolicySet::PolicySet(const std::vector<Policy>& policies, Backend& backend) : hasher_(backend.hasher()) {
  std::vector<RuleSpec> specs;
  for (const Policy& policy : policies) policies_.push_back(prepare(policy, specs));
  index_names();

  const std::vector<const Rule*> rules = backend.adopt(specs);
  auto next = rules.begin();
  for (ReadyPolicy& policy : policies_) {
    for (ReadyLimit& limit : policy.limits) {
      limit.rule = *next++;
      for (Variant& override : limit.overrides) override.rule = *next++;
    }
  }
}

PolicySet::ReadyPolicy PolicySet::prepare(const Policy& policy, std::vector<RuleSpec>& specs) const {
  policy.validate();
  ReadyPolicy ready{.name = policy.name};
  for (const Limit& limit : policy.limits) {
    ReadyLimit& added =
        ready.limits.emplace_back(ReadyLimit{limit.name, limit.per, limit.if_missing, Matcher(limit.when)});
    added.conditional = !limit.when.empty() || !limit.overrides.empty();
    std::ranges::sort(added.per);
    for (const Override& override : limit.overrides) added.overrides.push_back({Matcher(override.when)});
    add_specs(policy, limit, hasher_, specs);
  }
  for (const Condition& condition : policy.exempt) ready.exempt.emplace_back(condition);
  for (const Condition& condition : policy.block) ready.block.emplace_back(condition);
  return ready;
}

void PolicySet::index_names() {
  by_name_.resize(std::bit_ceil(4 * policies_.size() + 1));
  for (const ReadyPolicy& policy : policies_) {
    const ReadyPolicy*& entry = by_name_[place_of(policy.name)];
    if (entry != nullptr) throw InvalidRule("two policies are named " + quote(policy.name));
    entry = &policy;
  }
}

std::size_t PolicySet::place_of(std::string_view name) const {
  const std::size_t mask = by_name_.size() - 1;
  std::size_t place = hasher_(name).low & mask;
  while (by_name_[place] != nullptr && !same_name(by_name_[place]->name, name)) place = (place + 1) & mask;
  return place;
}

[[gnu::always_inline]] inline const PolicySet::ReadyPolicy& PolicySet::find(std::string_view name) const {
  if (policies_.size() <= 8) {  // comparing a few names is quicker than hashing one
    for (const ReadyPolicy& policy : policies_) {
      if (same_name(policy.name, name)) return policy;
    }
  }
  const ReadyPolicy* policy = by_name_[place_of(name)];
  if (policy == nullptr) throw_unknown(name);
  return *policy;
}

void PolicySet::throw_unknown(std::string_view name) const {
  const bool few = policies_.size() < request_effort / 8;
  const std::string hint = few ? did_you_mean(name, names_of(policies_), request_effort) : "";
  throw UnknownPolicy("unknown policy " + quote(name) + hint);
}

void PolicySet::throw_missing(const ReadyLimit& limit, const Attributes& attrs) {
  const auto missing = std::ranges::find_if(
      limit.per, [&](const std::string& name) { return find_attribute(attrs, name) == nullptr; });
  throw BadRequest("attribute " + quote(*missing) + " is missing; limit " + quote(limit.name) + " counts by it");
}

void PolicySet::check_cost_names(const ReadyPolicy& policy, const Costs& costs) {
  const auto is_rate = [](const ReadyLimit& limit) {
    return !limit.rule->is_concurrency() ||
           std::ranges::any_of(limit.overrides, [](const Variant& other) { return !other.rule->is_concurrency(); });
  };
  InlineList<std::string_view, bounds::max_limits> rate_limits;
  for (const ReadyLimit& limit : policy.limits) {
    if (is_rate(limit)) rate_limits.push_back(limit.name);
  }
  for (const LimitCost& cost : costs) {
    if (std::ranges::count(rate_limits, cost.limit) == 0) throw_not_a_rate_limit(cost.limit, rate_limits);
  }
}

const Rule* PolicySet::ReadyLimit::rule_for(const Attributes& attrs) const {
  if (!when.matches(attrs)) return nullptr;
  for (const Variant& override : overrides) {
    if (override.when.matches(attrs)) return override.rule;
  }
  return rule;
}

[[gnu::always_inline]] inline std::optional<Fingerprint> PolicySet::key_of(const ReadyLimit& limit,
                                                                           const Attributes& attrs) const {
  if (limit.per.empty()) return Fingerprint{};
  const Attribute* only = limit.per.size() == 1 ? find_attribute(attrs, limit.per.front()) : nullptr;
  return only != nullptr ? hasher_(only->value) : joined_key_of(limit, attrs);
}

std::optional<Fingerprint> PolicySet::joined_key_of(const ReadyLimit& limit, const Attributes& attrs) const {
  Fingerprint key;
  for (const std::string& name : limit.per) {
    const Attribute* attribute = find_attribute(attrs, name);
    if (attribute == nullptr && limit.if_missing != IfMissing::share) return std::nullopt;
    key = hasher_.join(key, attribute == nullptr ? missing_value : hasher_(attribute->value));
  }
  return key;
}

/// An id stands for one request only, so that two callers who pick the same id do not share a grant.
Fingerprint PolicySet::id_of(const Request& request, const Order& order) const {
  if (request.id.size() > bounds::max_value) {
    throw TooLarge("`id` is longer than " + std::to_string(bounds::max_value) + " bytes");
  }
  const auto number = [](std::int64_t value) { return Fingerprint{static_cast<std::uint64_t>(value), 0}; };
  Fingerprint parts = number(request.cost.value_or(1));
  for (const auto& [name, value] : request.attrs) parts = parts ^ hasher_.join(hasher_(name), hasher_(value));
  for (const auto& [limit, cost] : request.costs) parts = parts ^ hasher_.join(hasher_(limit), number(cost));
  parts = hasher_.join(parts, number(order.terms.action == Action::charge ? -1 : order.terms.hold));
  return hasher_.join(hasher_.join(hasher_(request.policy), hasher_(request.id)), parts);
}

bool PolicySet::resolve(const Request& request, Order& order) const {
  const ReadyPolicy& policy = find(request.policy);
  check_attributes(request.attrs);
  const std::int64_t usual_cost = checked_cost(request.cost.value_or(1));
  if (!request.costs.empty()) {
    check_costs(request.costs, 1);
    check_cost_names(policy, request.costs);
  }
  if (request.hold) order.terms.hold = checked_micros("hold", *request.hold);
  if (!request.id.empty()) order.id = id_of(request, order);

  const bool charging = order.terms.action == Action::charge;
  if (!charging && any_matches(policy.block, request.attrs)) return false;
  if (any_matches(policy.exempt, request.attrs)) return true;

  const bool unusual = charging || !request.costs.empty();
  for (const ReadyLimit& limit : policy.limits) {
    const Rule* rule = limit.conditional ? limit.rule_for(request.attrs) : limit.rule;
    if (rule == nullptr) continue;
    const std::int64_t cost = unusual ? cost_for(*rule, request, charging) : usual_cost;
    if (cost == 0) continue;
    if (const std::optional<Fingerprint> key = key_of(limit, request.attrs)) [[likely]] {
      order.claims.emplace_back(rule, *key ^ rule->state_salt, rule->is_concurrency() ? 1 : cost, 0);
    } else if (limit.if_missing != IfMissing::skip) {
      throw_missing(limit, request.attrs);
    }
  }
  if (order.id) check_repeatable(order);
  return true;
}

Duration PolicySet::lease_of(const Request& request) const {
  const ReadyPolicy& policy = find(request.policy);
  if (request.hold) return *request.hold;
  Micros shortest = 0;
  for (const ReadyLimit& limit : policy.limits) {
    const Rule* rule = limit.rule_for(request.attrs);
    if (rule == nullptr || !rule->is_concurrency() || !key_of(limit, request.attrs)) continue;
    shortest = shortest == 0 ? rule->lease : std::min(shortest, rule->lease);
  }
  return Duration{shortest == 0 || any_matches(policy.exempt, request.attrs) ? 0 : shortest};
}

std::vector<Claim> PolicySet::select(const Selection& selection) const {
  const ReadyPolicy& policy = find(selection.policy);
  const Attributes& attrs = selection.attrs;
  check_attributes(attrs);
  const bool named = !selection.limit.empty();
  if (named && std::ranges::count(policy.limits, selection.limit, &ReadyLimit::name) == 0) {
    throw BadRequest("policy " + quote(policy.name) + " has no limit " + quote(selection.limit) +
                     did_you_mean(selection.limit, names_of(policy.limits), request_effort));
  }

  std::vector<Claim> claims;
  const auto given = [&](const std::string& name) { return find_attribute(attrs, name) != nullptr; };
  for (const ReadyLimit& limit : policy.limits) {
    const bool implied = limit.per.empty() ? attrs.empty() : std::ranges::all_of(limit.per, given);
    if (named ? limit.name != selection.limit : !implied) continue;
    const std::optional<Fingerprint> key = key_of(limit, attrs);
    if (!key) throw_missing(limit, attrs);
    const auto add = [&](const Rule* rule) {
      const Claim claim{rule, *key ^ rule->state_salt, 0, 0};
      if (std::ranges::count(claims, claim.key, &Claim::key) == 0) claims.push_back(claim);
    };
    add(limit.rule);
    for (const Variant& override : limit.overrides) add(override.rule);
  }
  return claims;
}

}  // namespace weir::detail
