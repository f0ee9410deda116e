#include "server/alerts/evaluator.hpp"

#include <algorithm>
#include <array>
#include <charconv>

#include "server/traffic.hpp"
#include "text/duration_text.hpp"
#include "text/words.hpp"

namespace weir::server::alerts {
namespace {

using rules::Alerts;

constexpr int totals_in_a_window = 60;

double as_fraction(Portion portion) { return static_cast<double>(portion.millionths) / Portion::whole; }
bool is_above(double share, Portion threshold) { return share > as_fraction(threshold); }
bool is_near(double share, Portion threshold) { return share > 0.9 * as_fraction(threshold); }

std::string percent_text(double share) {
  std::array<char, 16> digits{};
  const auto written = std::to_chars(digits.begin(), digits.end(), 100 * share, std::chars_format::general, 3);
  return std::string(digits.data(), written.ptr) + '%';
}

}  // namespace

std::vector<Change> Evaluator::update(const Alerts& settings, const Reading& reading) {
  for (const PolicyStats& policy : reading.engine.policies) {
    check_refusals(settings.refusals, policy, reading);
    check_breaker(settings.breaker_open, policy, reading);
  }
  check_node(settings, reading);
  end_unseen(reading);
  return std::exchange(changes_, {});
}

std::vector<Alert> Evaluator::firing() const {
  std::vector<Alert> all;
  for (const auto& [subject, watch] : watches_) {
    if (watch.alert) all.push_back(*watch.alert);
  }
  return all;
}

void Evaluator::check_refusals(const Alerts::Refusals& settings, const PolicyStats& policy,
                               const Reading& reading) {
  const Traffic traffic = traffic_of(policy);
  const Totals latest{reading.now, traffic.allowed + traffic.refused, traffic.refused};
  std::deque<Totals>& totals = histories_[policy.name].totals;
  if (totals.empty() || latest.requests < totals.back().requests || latest.refused < totals.back().refused) {
    totals = {Totals{reading.now}, latest};
  }
  if (reading.now - totals.back().at >= settings.window / totals_in_a_window) totals.push_back(latest);
  while (totals.size() > 1 && totals[1].at <= reading.now - settings.window) totals.pop_front();

  const auto own = settings.policies.find(policy.name);
  const std::optional<Portion> above = own == settings.policies.end() ? settings.above : own->second;
  if (!above) return;
  const std::uint64_t requests = latest.requests - totals.front().requests;
  const std::uint64_t refused = latest.refused - totals.front().refused;
  const double share = static_cast<double>(refused) / static_cast<double>(std::max<std::uint64_t>(requests, 1));
  const auto summary = [&] {
    return "policy " + detail::quote(policy.name) + " refused " + std::to_string(refused) + " of " +
           std::to_string(requests) + " requests (" + percent_text(share) + ") within " +
           detail::duration_text(settings.window) + ", which is above " + percent_text(as_fraction(*above));
  };
  const bool enough = std::cmp_greater_equal(requests, settings.min_requests);
  judge(Kind::refusals, policy.name, settings.trigger,
        {enough && is_above(share, *above), is_near(share, *above), summary}, reading);
}

void Evaluator::check_breaker(const Alerts::Trigger& trigger, const PolicyStats& policy, const Reading& reading) {
  // It may have opened and closed again since the last reading.
  const bool opened =
      policy.breaker_openings > std::exchange(histories_[policy.name].openings, policy.breaker_openings);
  if (!policy.breaker) return;
  const bool open = opened || policy.breaker != BreakerState::closed;
  const auto summary = [&] { return "the breaker of policy " + detail::quote(policy.name) + " opened"; };
  judge(Kind::breaker_open, policy.name, trigger, {open, open, summary}, reading);
}

void Evaluator::check_node(const Alerts& settings, const Reading& reading) {
  if (const auto& redis = reading.redis) {
    // A Redis that is out of memory, or that denies the script, stays connected.
    const bool down = redis->degraded > std::exchange(degraded_, redis->degraded) || !redis->connected;
    const auto summary = [&] { return redis->connected ? "Redis is failing calls" : "Redis cannot be reached"; };
    judge(Kind::store_down, {}, settings.store_down, {down, down, summary}, reading);
  }
  const double load = std::max(reading.load.cpu, reading.load.memory);
  const Portion above = settings.high_load.above;
  const auto summary = [&] {
    return "the load is above " + percent_text(as_fraction(above)) + ", with CPU at " +
           percent_text(reading.load.cpu) + " and memory at " + percent_text(reading.load.memory);
  };
  judge(Kind::high_load, {}, settings.high_load.trigger, {is_above(load, above), is_near(load, above), summary},
        reading);
}

void Evaluator::judge(Kind kind, const std::string& policy, const Alerts::Trigger& trigger, const Finding& finding,
                      const Reading& reading) {
  if (!trigger.on) return;
  Watch& watch = watches_[{kind, policy}];
  watch.seen = true;
  if (watch.alert ? finding.enough_to_go_on : !finding.enough_to_start) return watch.turning_since.reset();
  if (!watch.turning_since) watch.turning_since = reading.now;
  if (reading.now - *watch.turning_since < (watch.alert ? trigger.clear_after : trigger.after)) return;

  watch.turning_since.reset();
  const bool starts = !watch.alert;
  if (starts) watch.alert = {kind, policy, finding.summary(), reading.date};
  changes_.push_back({*watch.alert, starts, reading.date});
  if (!starts) watch.alert.reset();
}

void Evaluator::end_unseen(const Reading& reading) {
  for (auto next = watches_.begin(); next != watches_.end();) {
    const auto entry = next++;
    if (std::exchange(entry->second.seen, false)) continue;
    if (const std::optional<Alert>& alert = entry->second.alert) changes_.push_back({*alert, false, reading.date});
    watches_.erase(entry);
  }
}

}  // namespace weir::server::alerts
