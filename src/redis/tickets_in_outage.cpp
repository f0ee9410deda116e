// The node that gave a ticket answers for it while Redis is away, and tells Redis afterwards.

#include <algorithm>

#include "redis/node.hpp"
#include "redis/tickets.hpp"

namespace weir::redis {

namespace {

constexpr Micros longest_memory_of_release = 600'000'000;

/// If its record is then missing, nothing more is owed for it.
std::shared_ptr<const Issued::Entry> perhaps_settled(Issued::Entry entry) {
  entry.filed_until = detail::never;
  return std::make_shared<Issued::Entry>(std::move(entry));
}

}  // namespace

void Tickets::do_without_redis(Errand& errand, Fate fate) {
  if (errand.ended) {
    node_.arrears.note_failure();
    return release_later(errand.notice, fate == Fate::unknown ? perhaps_settled(*errand.ended) : errand.ended);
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
  issued.note_ended_alone(notice.ticket, std::min(entry->ends, node_.time.now() + longest_memory_of_release));
  if (!entry->in_redis) {
    node_.grants.owe_more(entry->holdings.charges, notice.settlement);
    return true;
  }
  release_later(notice, may_have_run ? perhaps_settled(*entry) : std::make_shared<Issued::Entry>(*entry));
  return true;
}

void Tickets::release_later(const Notice& notice, std::shared_ptr<const Issued::Entry> ended) {
  node_.arrears.retry(node_.names.record(notice.ticket).tag,
                      [this, text = notice.text(), ended = std::move(ended)] { start(Notice::from(text), ended); });
}

void Tickets::note_no_record(const Notice& notice, const Issued::Entry& ended) {
  node_.grants.free_slots(ended.holdings.charges, {notice.ticket});
  if (ended.filed_until <= node_.time.now()) node_.grants.owe_more(ended.holdings.charges, notice.settlement);
}

void Tickets::catch_up(const std::vector<bool>& reachable) {
  for (Issued::Entry& due : issued.take_due(most_in_a_tick, reachable, node_.time.now())) {
    const KeyName record = node_.names.record(due.ticket);
    read_record(record, [this, entry = std::move(due)](const Read& read, Fate fate) {
      if (fate != Fate::done) return note_filed(entry, false);
      if (read.text || entry.filed_until <= node_.time.now()) return file(entry, read.text.has_value());
      hear({.kind = Notice::Kind::released, .ticket = entry.ticket, .settlement = {.outcome = Outcome::ignored}});
    });
  }
}

/// Its leases start again, as after a renewal.
void Tickets::file(const Issued::Entry& entry, bool has_record) {
  const auto join = std::make_shared<Join>([this, entry](bool all_done) { note_filed(entry, all_done); });
  const auto send = [&](auto step, Tag tag) {
    step.tag = tag;
    dispatch(node_.client, std::move(step), [join](const Step& /*step*/, Fate fate) { join->note(fate); });
  };
  node_.grants.renew_slots(entry.holdings.charges, {entry.ticket}, 0, true, join);
  const KeyName record = node_.names.record(entry.ticket);
  if (has_record) {
    Renew step;
    step.ticket_key = record.text;
    return send(std::move(step), record.tag);
  }
  Decide step;
  step.filing = {record.text, entry.holdings.text(), entry.life, entry.shortest_life};
  send(std::move(step), record.tag);
}

void Tickets::note_filed(const Issued::Entry& entry, bool done) {
  if (!done) node_.arrears.note_failure();
  if (issued.note_filed(entry.ticket, done, node_.time.now())) return;
  release_later({.kind = Notice::Kind::released, .ticket = entry.ticket}, perhaps_settled(entry));
}

}  // namespace weir::redis
