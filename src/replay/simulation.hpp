#pragma once

#include <chrono>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

#include "replay/caller.hpp"
#include "replay/refusals.hpp"
#include "replay/summary.hpp"
#include "replay/ticket_names.hpp"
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
  void move_clock(const Event& event);

  std::unique_ptr<Caller> caller_;
  ManualClock clock_;
  Time now_{};
  std::chrono::seconds grain_{60};  ///< a minute or a second while every row's time is a whole one, and else zero
  Engine engine_;
  TicketNames tickets_;

  Results results_;
  Refusals refusals_;
  std::int64_t could_wait_ = 0;
};

}  // namespace weir::replay
