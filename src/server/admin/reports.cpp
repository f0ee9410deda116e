#include "server/admin/reports.hpp"

#include <algorithm>
#include <numeric>

#include "engine/breaker_names.hpp"
#include "wire/explanation.hpp"

namespace weir::server::admin {
namespace {

constexpr std::int64_t minute = 60;
constexpr std::int64_t most_points = 150;
constexpr std::size_t keys_reported = 10;

void add_traffic(Json& json, Traffic traffic) {
  json.add("allowed", traffic.allowed).add("refused", traffic.refused);
}

void add_standing(Json& json, const PolicyStats& policy) {
  json.add("name", policy.name).add("waiters", policy.waiters);
  if (policy.breaker) json.add("breaker", detail::breaker_state_names[static_cast<std::size_t>(*policy.breaker)]);
}

void add_histogram(Json& json, std::string_view name, const Histogram& histogram) {
  json.object(name).add("count", std::reduce(histogram.counts.begin(), histogram.counts.end()));
  json.add("microseconds", histogram.sum.count()).end();
}

void add_definition(Json& json, const Limit& limit) {
  json.add("algorithm", wire::algorithm_text(limit.algorithm)).add_all("per", limit.per);
  json.add("overrides", limit.overrides.size());
  if (!limit.adaptive) return;
  json.add("floor", limit.adaptive->floor)
      .add("ceiling", limit.adaptive->ceiling.value_or(limit.algorithm.count()));
}

void add_limit(Json& json, const LimitStats& limit, const Policy* policy) {
  json.add("name", limit.name).add("kind", to_string(limit.kind));
  if (limit.shadow) json.add("shadow_refusals", limit.shadow_refusals);
  if (limit.adaptive_count) json.add("adaptive", *limit.adaptive_count);
  if (policy != nullptr) {
    const auto found = std::ranges::find(policy->limits, limit.name, &Limit::name);
    if (found != policy->limits.end()) add_definition(json, *found);
  }
  json.array("variants");
  for (const VariantCount& variant : limit.variants) {
    add_traffic(json.object().add("name", variant.name), {variant.allowed, variant.refused});
    json.end();
  }
  json.end();
}

void add_keys(Json& json, std::string_view name, const std::vector<HotKeys::Key>& keys) {
  json.array(name);
  for (const HotKeys::Key& key : keys) {
    json.object().add("policy", key.policy).add("cut", key.cut).add("requests", key.counts.requests);
    json.add("refused", key.counts.refused).add("shadowed", key.counts.shadowed).object("attrs");
    for (const auto& [attribute, value] : key.attrs) json.add(attribute, value);
    json.end().end();
  }
  json.end();
}

}  // namespace

void report_policies(Json& json, const EngineStats& stats, const History& history) {
  const std::int64_t now = history.seconds();
  json.add("uptime", now).add("seconds", std::min(now, minute)).add("waiters", stats.waiters);
  add_traffic(json, history.sum({}, now - minute, now));
  json.array("policies");
  for (const PolicyStats& policy : stats.policies) {
    add_standing(json.object(), policy);
    add_traffic(json, history.sum(policy.name, now - minute, now));
    json.array("adaptive");
    for (const LimitStats& limit : policy.limits) {
      if (limit.adaptive_count) json.object().add("limit", limit.name).add("count", *limit.adaptive_count).end();
    }
    json.end().add("shadow", std::ranges::any_of(policy.limits, &LimitStats::shadow)).end();
  }
  json.end();
}

void report_policy(Json& json, const PolicyStats& stats, const Policy* policy) {
  add_standing(json, stats);
  add_traffic(json, traffic_of(stats));
  json.add("in_rules", policy != nullptr).add("breaker_openings", stats.breaker_openings);
  add_histogram(json, "waits", stats.waits);
  json.array("refusals");
  for (const DecisionCount& each : stats.decisions) {
    if (!is_refusal(each.reason)) continue;
    json.object().add("reason", to_string(each.reason)).add("limit", each.limit).add("count", each.count).end();
  }
  json.end().array("limits");
  for (const LimitStats& limit : stats.limits) {
    add_limit(json.object(), limit, policy);
    json.end();
  }
  json.end();
}

void report_traffic(Json& json, const History& history, const std::vector<std::string_view>& policies,
                    std::int64_t seconds) {
  const std::int64_t step = (seconds + most_points - 1) / most_points;
  // Steps end on round seconds, so that a point keeps its value as it moves along the chart.
  const std::int64_t end = history.seconds() / step * step;
  const std::int64_t begin = std::max<std::int64_t>(end - (seconds / step * step), 0);
  json.add("step", step).array("series");
  for (const std::string_view policy : policies) {
    std::vector<std::uint64_t> allowed;
    std::vector<std::uint64_t> refused;
    for (std::int64_t second = begin; second < end; second += step) {
      const Traffic traffic = history.sum(policy, second, second + step);
      allowed.push_back(traffic.allowed);
      refused.push_back(traffic.refused);
    }
    json.object().add("policy", policy).add_all("allowed", allowed).add_all("refused", refused).end();
  }
  json.end();
}

void report_keys(Json& json, const HotKeys& keys, std::string_view policy) {
  add_keys(json, "hottest", keys.top(policy, HotKeys::Measure::requests, keys_reported));
  add_keys(json, "most_refused", keys.top(policy, HotKeys::Measure::refusals, keys_reported));
}

void report_alerts(Json& json, const std::vector<alerts::Alert>& firing) {
  json.array("alerts");
  for (const alerts::Alert& alert : firing) {
    json.object().add("name", alert.name()).add("policy", alert.policy).add("summary", alert.summary);
    json.add("started", std::chrono::system_clock::to_time_t(alert.started)).end();
  }
  json.end();
}

void report_store(Json& json, const Storage& storage) {
  const MemoryStats memory = storage.memory_stats();
  json.object("store").add("kind", storage.redis() ? "redis" : "memory");
  json.add("keys", memory.keys).add("bytes", memory.bytes).add("refused_full", memory.refused_full);
  if (storage.redis()) {
    const RedisStats redis = storage.redis()->stats();
    json.add("connected", redis.connected).add("calls", redis.calls).add("errors", redis.errors);
    add_histogram(json.add("degraded", redis.degraded), "latency", redis.latency);
  }
  json.end();
}

void report_nodes(Json& json, const std::vector<RedisNode>& nodes, const Fleet::News& news) {
  json.array("nodes");
  for (const RedisNode& node : nodes) {
    json.object().add("id", node.name).add("self", node.self).add("weight", node.weight).add("share", node.share);
    if (const auto found = news.cards.find(node.name); found != news.cards.end()) {
      const Card& card = found->second;
      json.add("name", card.name).add("rules", card.rules);
      if (news.publication) json.add("state", card.stamp == news.publication->stamp ? card.state : "pending");
    }
    if (node.self && !news.refusal.empty()) json.add("refusal", news.refusal);
    json.end();
  }
  json.end();
  if (!news.publication) return;
  const Publication& publication = *news.publication;
  json.object("publication").add("rules", publication.rules).add("from", publication.from);
  json.add("time", publication.time).end();
}

}  // namespace weir::server::admin
