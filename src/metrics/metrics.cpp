#include "weir/metrics.hpp"

#include <algorithm>
#include <map>

#include "engine/backend.hpp"
#include "engine/breaker_names.hpp"
#include "metrics/exposition.hpp"

namespace weir {
namespace {

using detail::Exposition;

std::string_view result_of(Reason reason) {
  if (reason == Reason::none) return "allowed";
  return reason == Reason::cancelled ? "cancelled" : "refused";
}

/// Prometheus sees no increase in a series that first appears above 0, so each limit's usual refusal starts there.
std::vector<DecisionCount> with_usual_refusals(const PolicyStats& policy) {
  std::vector<DecisionCount> counts = policy.decisions;
  for (const LimitStats& limit : policy.limits) {
    const Reason usual = limit.kind == Algorithm::Kind::concurrency ? Reason::busy : Reason::rate;
    const auto is_it = [&](const DecisionCount& one) { return one.reason == usual && one.limit == limit.name; };
    if (!limit.shadow && std::ranges::none_of(counts, is_it)) counts.push_back({usual, limit.name, 0});
  }
  return counts;
}

template <class Visit>
void for_each_limit(const EngineStats& engine, Visit visit) {
  for (const PolicyStats& policy : engine.policies) {
    for (const LimitStats& limit : policy.limits) visit(policy.name, limit);
  }
}

void write_decisions(Exposition& out, const EngineStats& engine) {
  out.family("weir_decisions_total", "Requests, once each, by their last answer and the limit that refused them.");
  for (const PolicyStats& policy : engine.policies) {
    for (const auto& [reason, limit, count] : with_usual_refusals(policy)) {
      out.add(count, {{"policy", policy.name},
                      {"result", result_of(reason)},
                      {"limit", limit},
                      {"reason", reason == Reason::none ? "" : to_string(reason)}});
    }
  }
  out.family("weir_shadow_refusals_total", "Requests that a shadow limit would have refused.");
  for_each_limit(engine, [&](const std::string& policy, const LimitStats& limit) {
    if (limit.shadow) out.add(limit.shadow_refusals, {{"policy", policy}, {"limit", limit.name}});
  });
  out.family("weir_variant_decisions_total", "Requests that met a named override, or else the default numbers.");
  for_each_limit(engine, [&](const std::string& policy, const LimitStats& limit) {
    for (const VariantCount& variant : limit.variants) {
      for (const auto& [result, count] : {std::pair{"allowed", variant.allowed}, {"refused", variant.refused}}) {
        out.add(count, {{"policy", policy}, {"limit", limit.name}, {"variant", variant.name}, {"result", result}});
      }
    }
  });
}

void write_waiting(Exposition& out, const EngineStats& engine) {
  out.family("weir_waiters", "Requests in a queue.").add(engine.waiters);
  out.family("weir_policy_waiters", "Requests in a queue, by policy.");
  for (const PolicyStats& policy : engine.policies) {
    if (!policy.limits.empty()) out.add(policy.waiters, {{"policy", policy.name}});
  }
  // Seventeen series each, so only for the policies that need them.
  out.histogram_family("weir_wait_seconds", "How long the requests that queued had to wait.");
  for (const PolicyStats& policy : engine.policies) {
    const bool queued = policy.waiters > 0 || policy.waits.counts != Histogram{}.counts;
    if (queued) out.add(policy.waits, {{"policy", policy.name}});
  }
}

void write_protection(Exposition& out, const EngineStats& engine) {
  out.family("weir_breaker_state", "1 for the state that a policy's breaker is in, and 0 for the others.");
  for (const PolicyStats& policy : engine.policies) {
    for (std::size_t state = 0; policy.breaker && state < detail::breaker_state_names.size(); ++state) {
      out.add(policy.breaker == static_cast<BreakerState>(state),
              {{"policy", policy.name}, {"state", detail::breaker_state_names[state]}});
    }
  }
  out.family("weir_breaker_openings_total", "Times that a policy's breaker opened.");
  for (const PolicyStats& policy : engine.policies) {
    if (policy.breaker) out.add(policy.breaker_openings, {{"policy", policy.name}});
  }
  out.family("weir_adaptive_limit", "Where an adaptive limit stands now.");
  for_each_limit(engine, [&](const std::string& policy, const LimitStats& limit) {
    if (limit.adaptive_count) out.add(*limit.adaptive_count, {{"policy", policy}, {"limit", limit.name}});
  });
}

void write_slots(Exposition& out, const EngineStats& engine, const std::vector<SlotsInUse>& slots) {
  std::map<std::pair<std::string_view, std::string_view>, std::int64_t> held;
  for_each_limit(engine, [&](const std::string& policy, const LimitStats& limit) {
    if (limit.kind == Algorithm::Kind::concurrency) held[{policy, limit.name}] = 0;
  });
  for (const SlotsInUse& one : slots) held[{one.policy, one.limit}] = one.count;
  out.family("weir_slots_in_use", "Slots held now, over all keys. With Redis, those that this node granted.");
  for (const auto& [names, count] : held) out.add(count, {{"policy", names.first}, {"limit", names.second}});
}

void write_memory(Exposition& out, const MemoryStats& memory) {
  out.family("weir_store_keys", "Keys in the store, with tickets, pauses and remembered ids.").add(memory.keys);
  out.family("weir_store_bytes", "Memory that the store uses.").add(memory.bytes);
  out.family("weir_store_full_refusals_total", "Calls refused because the store was at a cap.")
      .add(memory.refused_full);
}

void write_redis(Exposition& out, const RedisStats& redis) {
  out.family("weir_redis_connected", "1 while every primary is reachable.").add(redis.connected);
  out.family("weir_redis_nodes", "Nodes alive at the last heartbeat, with this one.").add(redis.nodes);
  out.family("weir_redis_calls_total", "Calls of the script.").add(redis.calls);
  out.family("weir_redis_errors_total", "Calls that failed or went unanswered.").add(redis.errors);
  out.histogram_family("weir_redis_latency_seconds", "How long Redis took over the calls that it answered.");
  out.add(redis.latency);
  out.family("weir_degraded_answers_total", "Answers given without Redis.").add(redis.degraded);
  out.family("weir_degraded_seconds_total", "Time for which some primary was unreachable.")
      .add(redis.degraded_time);
  out.family("weir_remembered_refusals_total", "Refusals repeated without asking Redis.").add(redis.remembered);
}

}  // namespace

StoreStats store_stats(const Store& store) { return store.backend().census(); }

std::string prometheus_text(const EngineStats& engine, const StoreStats& store) {
  Exposition out;
  write_decisions(out, engine);
  write_waiting(out, engine);
  write_protection(out, engine);
  write_slots(out, engine, store.slots);
  write_memory(out, store.memory);
  if (store.redis) write_redis(out, *store.redis);
  return std::move(out).text();
}

}  // namespace weir
