#pragma once

#include <chrono>
#include <cstdint>
#include <deque>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "rules/alerts.hpp"
#include "server/alerts/alert.hpp"
#include "weir/redis.hpp"

namespace weir::server::alerts {

/// How a node stands at one time.
struct Reading {
  Duration now{};  ///< on a clock that never goes back
  std::chrono::system_clock::time_point date{};
  EngineStats engine{};
  std::optional<RedisStats> redis{};
  Load load{};
};

/// Decides when alerts start and end. It has no clock, thread or I/O.
///
/// Two things keep an alert from flapping. A share must fall a tenth below its threshold to count as gone, and the
/// trouble must stay gone for `clear_after`.
class Evaluator {
 public:
  /// An alert that `settings` turn off, or whose policy or breaker is gone, ends at once.
  std::vector<Change> update(const rules::Alerts& settings, const Reading& reading);
  [[nodiscard]] std::vector<Alert> firing() const;

 private:
  struct Totals {
    Duration at{};
    std::uint64_t requests = 0;
    std::uint64_t refused = 0;
  };
  struct History {
    std::deque<Totals> totals;  ///< the first is from the start of the window, or just before
    std::uint64_t openings = 0;
  };
  struct Finding {
    bool enough_to_start;
    bool enough_to_go_on;
    std::function<std::string()> summary;
  };
  struct Watch {
    std::optional<Alert> alert;
    std::optional<Duration> turning_since;  ///< since when the findings have been against its state
    bool seen = false;
  };

  void check_refusals(const rules::Alerts::Refusals& settings, const PolicyStats& policy, const Reading& reading);
  void check_breaker(const rules::Alerts::Trigger& trigger, const PolicyStats& policy, const Reading& reading);
  void check_node(const rules::Alerts& settings, const Reading& reading);
  void judge(Kind kind, const std::string& policy, const rules::Alerts::Trigger& trigger, const Finding& finding,
             const Reading& reading);
  void end_unseen(const Reading& reading);

  std::map<std::string, History> histories_;
  std::uint64_t degraded_ = 0;
  std::map<std::pair<Kind, std::string>, Watch> watches_;
  std::vector<Change> changes_;
};

}  // namespace weir::server::alerts
