#pragma once

#include <vector>

#include "weir/engine.hpp"

namespace weir::server {

/// The tickets in answers that have yet to be sent. They are released if that never happens.
class UnsentTickets {
 public:
  explicit UnsentTickets(Engine& engine) : engine_(&engine) {}
  UnsentTickets(const UnsentTickets&) = delete;
  UnsentTickets& operator=(const UnsentTickets&) = delete;
  ~UnsentTickets();

  /// Takes over the permit's ticket, unless a retry with the same id could still fetch it.
  void take(Permit& permit, bool has_id) {
    if (!permit.ticket()) return;
    permit.detach();
    if (!has_id) tickets_.push_back(permit.ticket());
  }
  void take_all(UnsentTickets& other);
  [[nodiscard]] bool empty() const { return tickets_.empty(); }
  void mark_sent() { tickets_.clear(); }

 private:
  Engine* engine_;
  std::vector<Ticket> tickets_;
};

}  // namespace weir::server
