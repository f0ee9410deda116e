#pragma once

#include <chrono>
#include <cstdint>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "server/alerts/evaluator.hpp"
#include "server/alerts/webhook.hpp"
#include "server/storage.hpp"
#include "weir/metrics.hpp"

namespace weir::server {

/// What the parts of a server count themselves.
struct Chores {
  std::uint64_t reloads = 0;
  std::uint64_t failed_reloads = 0;
  std::uint64_t failed_saves = 0;
};

/// Watches a server: raises its alerts, and gives its metrics. Thread-safe, but for tick().
class Monitor {
 public:
  /// `counting` is the engine's option, and `node` is this server's name.
  Monitor(const Engine& engine, const Storage& storage, bool counting, std::string node);

  /// Call it about twice a second, from one thread. With no `settings` the defaults hold.
  void tick(const std::shared_ptr<const rules::Alerts>& settings);

  /// The engine's, with the calls that bring their limits along.
  [[nodiscard]] EngineStats stats() const;
  [[nodiscard]] std::vector<alerts::Alert> firing() const;
  [[nodiscard]] std::string metrics(const Chores& chores) const;

 private:
  void announce(const alerts::Change& change, bool to_log);

  const Engine* engine_;
  const Storage* storage_;
  bool counting_;
  std::string node_;
  std::chrono::system_clock::time_point started_ = std::chrono::system_clock::now();
  LoadMeter meter_ = system_load();
  std::chrono::steady_clock::time_point next_load_{};
  alerts::Webhook webhook_;

  mutable std::mutex mutex_;
  Load load_;
  alerts::Evaluator evaluator_;
};

}  // namespace weir::server
