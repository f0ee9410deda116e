#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <unordered_map>

#include "replay/caller.hpp"
#include "replay/refusals.hpp"
#include "replay/summary.hpp"
#include "weir/engine.hpp"
#include "weir/rules.hpp"

namespace weir::replay {

/// What became of an event. It lasts until the next is run.
struct Verdict {
  bool decided = false;  ///< it was a request, and was not skipped
  bool shadowed = false;
  const LimitSummary* refused_by = nullptr;
  const Request* request = nullptr;  ///< null unless a policy decided it
};

/// An engine whose clock follows the events that it is given.
class Simulation {
 public:
  /// Throws StoreDown.
  Simulation(const Rules& rules, std::unique_ptr<Caller> caller, std::string_view store);

  /// Counts the event and appends its JSON to `answer`, if given. If it throws weir::Error, it has done neither.
  Verdict run(const Event& event, std::string* answer);
  void count_skipped() { ++results_.skipped; }
  [[nodiscard]] Results results();

 private:
  Verdict acquire(const wire::Call& call, std::string* answer);
  bool apply(const wire::Call& call);
  [[nodiscard]] std::string name_ticket(const wire::Call& call, Ticket ticket);
  [[nodiscard]] Ticket ticket_named(std::string_view name) const;

  std::unique_ptr<Caller> caller_;
  ManualClock clock_;
  Time now_{};
  Engine engine_;
  std::unordered_map<std::string, Ticket> tickets_;
  std::int64_t unnamed_tickets_ = 0;

  Results results_;
  Refusals refusals_;
  std::int64_t could_wait_ = 0;
};

}  // namespace weir::replay
