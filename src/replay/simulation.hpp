#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "replay/event.hpp"
#include "replay/summary.hpp"
#include "weir/engine.hpp"
#include "weir/rules.hpp"
#include "wire/call.hpp"

namespace weir::replay {

/// An engine whose clock follows the events that it is given.
class Simulation {
 public:
  /// `policy` is for events that name none; if empty, the rules' only policy is. Throws UnknownPolicy
  /// or StoreDown.
  Simulation(const Rules& rules, std::string_view policy, std::string_view store);

  /// Counts the event in `summary` and appends its JSON answer. If it throws weir::Error, it has done neither.
  void run(const Event& event, Summary& summary, std::string& answer);

 private:
  [[nodiscard]] wire::Call decode(const Event& event);
  void acquire(const wire::Call& call, Summary& summary, std::string& answer);
  bool apply(const wire::Call& call);
  [[nodiscard]] std::string name_ticket(const wire::Call& call, Ticket ticket);
  [[nodiscard]] Ticket ticket_named(std::string_view name) const;

  std::string default_policy_;
  ManualClock clock_;
  Engine engine_;
  wire::Decoder decoder_;
  std::vector<wire::Field> fields_;
  std::unordered_map<std::string, Ticket> tickets_;
  std::int64_t unnamed_tickets_ = 0;
};

}  // namespace weir::replay
