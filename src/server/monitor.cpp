#include "server/monitor.hpp"

#include <unistd.h>

#include <algorithm>
#include <ctime>
#include <fstream>
#include <utility>

#include "metrics/exposition.hpp"
#include "server/log.hpp"
#include "wire/item_counts.hpp"

namespace weir::server {
namespace {

using detail::Exposition;

/// Over less, the CPU's share is mostly noise.
constexpr std::chrono::seconds load_period{5};

void write_process(Exposition& out, std::chrono::system_clock::time_point started) {
  out.family("process_cpu_seconds_total", "CPU time that the server has used.")
      .add(static_cast<double>(std::clock()) / CLOCKS_PER_SEC);
  out.family("process_resident_memory_bytes", "Memory that the server has in RAM.");
  std::int64_t pages = 0;
  if (std::int64_t mapped = 0; std::ifstream("/proc/self/statm") >> mapped >> pages) out.add(pages * getpagesize());
  out.family("process_start_time_seconds", "When the server started, since the epoch.")
      .add(std::chrono::system_clock::to_time_t(started));
}

void write_chores(Exposition& out, const Chores& chores) {
  out.family("weir_reloads_total", "Reloads of the rules that took effect.").add(chores.reloads);
  out.family("weir_reload_failures_total", "Reloads that left the old rules in place.").add(chores.failed_reloads);
  out.family("weir_save_failures_total", "Saves of the state file that failed.").add(chores.failed_saves);
}

}  // namespace

Monitor::Monitor(const Engine& engine, const Storage& storage, bool counting, std::string node)
    : engine_(&engine), storage_(&storage), counting_(counting), node_(std::move(node)) {}

void Monitor::tick(const std::shared_ptr<const rules::Alerts>& settings) {
  static const rules::Alerts defaults;
  const rules::Alerts& alerts = settings ? *settings : defaults;
  const auto now = std::chrono::steady_clock::now();
  alerts::Reading reading{std::chrono::floor<Duration>(now.time_since_epoch()), std::chrono::system_clock::now(),
                          stats(), std::nullopt, load_};
  if (storage_->redis()) reading.redis = storage_->redis()->stats();
  if (now >= next_load_) {
    reading.load = meter_();
    next_load_ = now + load_period;
  }
  std::vector<alerts::Change> changes;
  {
    const std::lock_guard lock(mutex_);
    load_ = reading.load;
    changes = evaluator_.update(alerts, reading);
  }
  webhook_.aim(alerts.webhook);
  for (const alerts::Change& change : changes) announce(change, alerts.log);
}

void Monitor::announce(const alerts::Change& change, bool to_log) {
  // Alerts do not flap, so none need be left out.
  constexpr log::Event start{"alert_started", log::Level::warning, UINT_MAX};
  constexpr log::Event end{"alert_ended", log::Level::info, UINT_MAX};
  std::vector<log::Field> fields{{"alert", change.alert.name()}};
  if (!change.alert.policy.empty()) fields.emplace_back("policy", change.alert.policy);
  if (to_log) log::write(change.firing ? start : end, change.text(), fields);
  webhook_.post(change.json(node_));
}

EngineStats Monitor::stats() const {
  EngineStats all = engine_->stats();
  if (counting_) wire::ItemCounts::merge_into(all);
  return all;
}

std::vector<alerts::Alert> Monitor::firing() const {
  const std::lock_guard lock(mutex_);
  return evaluator_.firing();
}

std::string Monitor::metrics(const Chores& chores) const {
  Exposition out;
  write_chores(out, chores);
  write_process(out, started_);
  const std::vector<alerts::Alert> now_firing = firing();
  out.family("weir_alerts_firing", "Alerts of each kind that have started and not ended.");
  for (const std::string_view name : alerts::kind_names) {
    out.add(std::ranges::count(now_firing, name, &alerts::Alert::name), {{"alert", name}});
  }
  out.family("weir_webhook_messages_total", "Starts and ends of alerts, by whether the webhook took them.");
  out.add(webhook_.delivered(), {{"result", "delivered"}});
  out.add(webhook_.lost(), {{"result", "lost"}});
  {
    const std::lock_guard lock(mutex_);
    out.family("weir_load_ratio", "The part in use of what the container, or else the machine, may have.");
    out.add(load_.cpu, {{"resource", "cpu"}});
    out.add(load_.memory, {{"resource", "memory"}});
  }
  return prometheus_text(stats(), store_stats(storage_->store())) + std::move(out).text();
}

}  // namespace weir::server
