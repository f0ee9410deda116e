#include "engine/ready_policy.hpp"

#include <algorithm>

namespace weir::detail {
namespace {

void add_refusals(const Counters<reason_count>& counts, const std::string& limit, std::vector<DecisionCount>& all) {
  for (std::size_t reason = 1; reason < reason_count; ++reason) {
    if (const std::uint64_t count = counts[reason]; count > 0)
      all.push_back({static_cast<Reason>(reason), limit, count});
  }
}

LimitStats stats_of(const ReadyLimit& limit, Micros now) {
  LimitStats stats{limit.name, limit.rule->info.kind, limit.shadow, (*limit.refusals)[0]};
  if (limit.governor) stats.adaptive_count = limit.governor->count(now);
  for (const Variant& variant : limit.variants) {
    if (variant.counts) stats.variants.push_back({variant.name, (*variant.counts)[0], (*variant.counts)[1]});
  }
  return stats;
}

}  // namespace

void ReadyPolicy::carry_on(const Policy& policy, const ReadyPolicy* before, Backend& backend,
                           const std::function<LoadMeter()>& new_meter) {
  answers = before != nullptr ? before->answers : std::make_shared<Counters<reason_count>>();
  queues = before != nullptr ? before->queues : std::make_shared<QueueCounts>();

  Feedback learners;
  if (const std::optional<Breaker>& settings = policy.breaker) {
    if (before != nullptr) learners.breaker = before->feedback->breaker;
    if (!learners.breaker) learners.breaker = std::make_shared<LiveBreaker>(*settings);
    learners.breaker->locked([&](Circuit& circuit) { circuit.reconfigure(*settings); });
  }
  plain = !policy.breaker;
  timed = policy.breaker.has_value();
  for (std::size_t index = 0; index < limits.size(); ++index) {
    ReadyLimit& limit = limits[index];
    const ReadyLimit* old = before == nullptr ? nullptr : before->limit_named(limit.name);
    limit.carry_on(policy.limits[index], old, backend, new_meter);
    learners.governors.push_back(limit.governor);
    plain = plain && limit.plain;
    timed = timed || limit.scheduled || limit.governor;
  }
  feedback = std::make_shared<const Feedback>(std::move(learners));
}

const ReadyLimit* ReadyPolicy::limit_named(std::string_view wanted) const {
  const auto found = std::ranges::find(limits, wanted, &ReadyLimit::name);
  return found == limits.end() ? nullptr : &*found;
}

std::optional<BreakerState> ReadyPolicy::breaker_state(Micros now) const {
  if (!feedback->breaker) return std::nullopt;
  return feedback->breaker->locked([&](const Circuit& circuit) { return circuit.state(now); });
}

PolicyStats ReadyPolicy::stats(Micros now) const {
  PolicyStats stats{.name = name,
                    .decisions = {{Reason::none, "", (*answers)[0]}},
                    .breaker = breaker_state(now),
                    .waiters = queues->waiters};
  add_refusals(*answers, "", stats.decisions);
  for (const ReadyLimit& limit : limits) {
    add_refusals(*limit.refusals, limit.name, stats.decisions);
    stats.limits.push_back(stats_of(limit, now));
  }
  if (feedback->breaker)
    stats.breaker_openings = feedback->breaker->locked([](const Circuit& circuit) { return circuit.openings(); });
  const std::lock_guard lock(queues->mutex);
  stats.waits = queues->waits;
  return stats;
}

}  // namespace weir::detail
