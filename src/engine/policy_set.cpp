#include "engine/policy_set.hpp"

#include <algorithm>
#include <bit>

#include "engine/hasher.hpp"
#include "engine/request_checks.hpp"
#include "text/words.hpp"
#include "weir/error.hpp"

namespace weir::detail {
namespace {

/// A repeat would be allowed without holding what the first permit does.
void check_repeatable(const Order& order) {
  const auto takes_slot = [](const Claim& claim) { return claim.rule->is_concurrency(); };
  if (order.terms.action != Action::acquire || order.terms.holder != Holder::permit) return;
  if (order.terms.hold > 0 || std::ranges::any_of(order.claims, takes_slot)) {
    throw BadRequest("a permit that holds something cannot be given twice, so it takes no `id`; use decide()");
  }
}

/// False if the breaker is open.
bool pass_breaker(Order& order, const Course& course, std::uint32_t timed_limits, Ruling& refusal) {
  const std::shared_ptr<const Feedback>& feedback = course.policy->feedback;
  const bool acquiring = order.terms.action == Action::acquire;
  const Micros now = course.at.now;
  Circuit::Entry entry;
  if (feedback->breaker)
    entry = feedback->breaker->locked(
        [&](Circuit& circuit) { return acquiring ? circuit.enter(now) : circuit.look(now); });
  if (entry.wait > 0) {
    refusal.reason = Reason::breaker_open;
    refusal.retry_after = Duration{entry.wait};
    return false;
  }
  if (acquiring && (feedback->breaker || timed_limits != 0))
    order.witness = std::make_shared<Trip>(feedback, timed_limits, now, entry.probe);
  return true;
}

}  // namespace

PolicySet::PolicySet(const std::vector<Policy>& policies, Lineage& lineage, const PolicySet* before)
    : hasher_(lineage.backend.hasher()), time_(lineage.backend.timeline()) {
  std::vector<RuleSpec> specs;
  for (const Policy& policy : policies) {
    policy.validate();
    ReadyPolicy& ready = policies_.emplace_back(ReadyPolicy{.name = policy.name, .edition = this});
    for (const Limit& limit : policy.limits) ready.limits.emplace_back(policy, limit, hasher_, specs);
    ready.exempt = MatcherList(policy.exempt);
    ready.block = MatcherList(policy.block);
  }
  index_names();

  const std::vector<const Rule*> rules = lineage.backend.adopt(specs);
  const Rule* const* next = rules.data();
  for (std::size_t index = 0; index < policies.size(); ++index) {
    ReadyPolicy& policy = policies_[index];
    for (ReadyLimit& limit : policy.limits) limit.take_rules(next);
    const ReadyPolicy* old = before == nullptr ? nullptr : before->by_name_[before->place_of(policy.name)];
    policy.carry_on(policies[index], old, lineage.backend, lineage.new_meter);
    if (std::ranges::none_of(policy.limits, &ReadyLimit::shadow)) continue;
    const std::vector<std::string_view> names = names_of(policy.limits);
    policy.limit_names = lineage.limit_names.emplace(names.begin(), names.end()).first->data();
  }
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

[[gnu::always_inline]] inline const ReadyPolicy& PolicySet::find(std::string_view name) const {
  if (policies_.size() <= 8) {  // comparing a few names is quicker than hashing one
    for (const ReadyPolicy& policy : policies_) {
      if (same_name(policy.name, name)) return policy;
    }
  }
  const ReadyPolicy* policy = by_name_[place_of(name)];
  if (policy == nullptr) throw_unknown(name);
  return *policy;
}

const ReadyPolicy& PolicySet::named(std::string_view name) const { return find(name); }

void PolicySet::throw_unknown(std::string_view name) const {
  const bool few = policies_.size() < request_effort / 8;
  const std::string hint = few ? did_you_mean(name, names_of(policies_), request_effort) : "";
  throw UnknownPolicy("unknown policy " + quote(name) + hint);
}

void PolicySet::check_cost_names(const ReadyPolicy& policy, const Costs& costs) {
  const auto is_rate = [](const ReadyLimit& limit) {
    return std::ranges::any_of(limit.variants, [](const Variant& each) { return !each.whole().is_concurrency(); });
  };
  InlineList<std::string_view, bounds::max_limits> rate_limits;
  for (const ReadyLimit& limit : policy.limits) {
    if (is_rate(limit)) rate_limits.push_back(limit.name);
  }
  for (const LimitCost& cost : costs) {
    if (std::ranges::count(rate_limits, cost.limit) == 0) throw_not_a_rate_limit(cost.limit, rate_limits);
  }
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

[[gnu::always_inline]] inline bool PolicySet::add_claim(const ReadyLimit& limit, const Rule& rule,
                                                        std::int64_t cost, const Request& request,
                                                        Order& order) const {
  if (cost == 0) return false;
  const std::optional<Fingerprint> key = limit.key_of(request.attrs, hasher_);
  if (!key) [[unlikely]] {
    if (limit.if_missing != IfMissing::skip) limit.throw_missing(request.attrs);
    return false;
  }
  order.claims.push_back(claim_on(rule, *key, cost));
  return true;
}

bool PolicySet::resolve(const Request& request, Order& order, Course& course, Ruling& refusal) const {
  const ReadyPolicy& policy = find(request.policy);
  course.policy = &policy;
  check_attributes(request.attrs);
  const std::int64_t usual_cost = checked_cost(request.cost.value_or(1));
  if (!request.costs.empty()) {
    check_costs(request.costs, 1);
    check_cost_names(policy, request.costs);
  }
  if (request.hold) order.terms.hold = checked_micros("hold", *request.hold);
  if (!request.id.empty()) order.id = id_of(request, order);

  if (order.terms.action != Action::charge && policy.block.any(request.attrs)) {
    refusal.reason = Reason::blocked;
    return false;
  }
  if (policy.exempt.any(request.attrs)) return true;
  const bool unusual = order.terms.action == Action::charge || !request.costs.empty();
  if (!policy.plain || unusual) return resolve_with_care(request, order, course, refusal);
  for (const ReadyLimit& limit : policy.limits) add_claim(limit, *limit.rule, usual_cost, request, order);
  if (order.id) check_repeatable(order);
  return true;
}

[[gnu::noinline]] bool PolicySet::resolve_with_care(const Request& request, Order& order, Course& course,
                                                    Ruling& refusal) const {
  const ReadyPolicy& policy = *course.policy;
  if (policy.timed) course.at = time_.read();
  const bool charging = order.terms.action == Action::charge;
  std::uint32_t timed_limits = 0;
  const auto meet_limits = [&](bool shadows) {
    for (std::uint32_t index = 0; index < policy.limits.size(); ++index) {
      const ReadyLimit& limit = policy.limits[index];
      if (limit.shadow != shadows || limit.use_for(request.attrs, course.at) != LimitExplanation::Use::applies)
        continue;
      const std::size_t variant = limit.variant_for(request.attrs, course.at);
      const Rule& rule =
          rule_for(limit.rules_of(variant, course.at.now), charging ? Priority::high : request.priority);
      // See check_repeatable, which a shadow must not trip.
      if (shadows && rule.is_concurrency() && order.id && order.terms.holder == Holder::permit) continue;
      if (!add_claim(limit, rule, cost_for(rule, request, charging), request, order)) continue;
      course.met.emplace_back(index, static_cast<std::uint32_t>(variant));
      if (shadows) ++order.terms.shadows;
      if (limit.governor && limit.governor->follows_latency()) timed_limits |= 1U << index;
    }
  };
  meet_limits(false);
  if (policy.limit_names != nullptr) meet_limits(true);
  if (order.id) check_repeatable(order);
  return charging || pass_breaker(order, course, timed_limits, refusal);
}

}  // namespace weir::detail
