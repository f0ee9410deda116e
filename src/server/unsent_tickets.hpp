#pragma once

#include <vector>

#include "weir/engine.hpp"

namespace weir::server {

/// The tickets in answers that have yet to be sent. They are released if that never happens.
class UnsentTickets {
 public:
  /// Without `ever_sent`, as for a proxy, which takes no ticket, each is released at once.
  explicit UnsentTickets(Engine& engine, bool ever_sent = true) : engine_(&engine), ever_sent_(ever_sent) {}
  UnsentTickets(const UnsentTickets&) = delete;
  UnsentTickets& operator=(const UnsentTickets&) = delete;
  ~UnsentTickets();

  /// Takes over the permit's ticket, unless a retry with the same id could still fetch it.
  void take(Permit& permit, bool has_id) {
    if (!permit.ticket()) return;
    permit.detach();
    if (!ever_sent_) return release(permit.ticket());
    if (!has_id) tickets_.push_back(permit.ticket());
  }
  void take_all(UnsentTickets& other);
  [[nodiscard]] bool empty() const { return tickets_.empty(); }
  void mark_sent() { tickets_.clear(); }

 private:
  void release(Ticket ticket);

  Engine* engine_;
  bool ever_sent_;
  std::vector<Ticket> tickets_;
};

}  // namespace weir::server
