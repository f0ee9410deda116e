// The node that gave a ticket answers for it while Redis is away, and tells Redis afterwards.

#include "redis/node.hpp"
#include "redis/tickets.hpp"

namespace weir::redis {

void Tickets::do_without_redis(Errand& errand, Fate fate) {
  if (errand.answered) {
    node_.arrears.note_failure();
    return release_later(errand.notice);
  }
  keep_with(errand, [&] {
    if (node_.options.scratch || !apply_alone(errand.notice, fate == Fate::unknown)) throw_store_down();
    ++node_.degraded;
    return true;
  });
}

bool Tickets::apply_alone(const Notice& notice, bool may_have_run) {
  if (!apply_to_own_store(notice)) return false;
  if (notice.kind == Notice::Kind::renewed) {
    issued.note_renewed(notice.ticket, node_.time.now(), true);
    return true;
  }
  const std::optional<Issued::Entry> entry = issued.remove(notice.ticket);
  if (!entry) return true;
  // The record may have lapsed by the time Redis is back, so what more it cost is owed like any other grant.
  const bool owed = !may_have_run && node_.grants.owe_more(entry->holdings.charges, notice.settlement);
  if (!entry->in_redis) return true;
  release_later(
      {.kind = notice.kind, .ticket = notice.ticket, .settlement = owed ? Settlement{} : notice.settlement});
  if (entry->behind) node_.grants.free_slots(entry->holdings.charges, {notice.ticket});
  return true;
}

void Tickets::release_later(const Notice& notice) {
  node_.arrears.retry(node_.names.record(notice.ticket).tag,
                      [this, text = notice.text()] { start(Notice::from(text), true); });
}

void Tickets::catch_up(const std::vector<bool>& reachable) {
  for (const Issued::Entry& entry : issued.take_due(most_in_a_tick, reachable, node_.time.now())) file(entry);
}

/// Its leases start again, as after a renewal.
void Tickets::file(const Issued::Entry& entry) {
  node_.grants.renew_slots(entry.holdings.charges, {entry.ticket}, 0, true, nullptr);
  KeyName record = node_.names.record(entry.ticket);
  Decide step;
  step.tag = record.tag;
  step.filing = {std::move(record.text), entry.holdings.text(), entry.life, entry.shortest_life};
  dispatch(node_.client, std::move(step), [this, ticket = entry.ticket](const Decide& /*step*/, Fate fate) {
    if (fate != Fate::done) node_.arrears.note_failure();
    if (!issued.note_filed(ticket, fate == Fate::done))
      release_later({.kind = Notice::Kind::released, .ticket = ticket});
  });
}

}  // namespace weir::redis
