#include "server/unsent_tickets.hpp"

#include <tuple>

namespace weir::server {

UnsentTickets::~UnsentTickets() {
  const Batch batch;
  for (const Ticket ticket : tickets_) {
    std::ignore = engine_->async_release(ticket, {.outcome = Outcome::ignored, .unused = true});
  }
}

void UnsentTickets::release(Ticket ticket) {
  std::ignore = engine_->async_release(ticket, {.outcome = Outcome::ignored});
}

void UnsentTickets::take_all(UnsentTickets& other) {
  tickets_.insert(tickets_.end(), other.tickets_.begin(), other.tickets_.end());
  other.tickets_.clear();
}

}  // namespace weir::server
