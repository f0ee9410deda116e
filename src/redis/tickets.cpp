#include "redis/tickets.hpp"

#include <algorithm>

#include "redis/node.hpp"

namespace weir::redis {
namespace {

/// The script adds the receipts of the step that filed the record, whose charges come first.
Holdings holdings_in(const Read& read, Tag tags) {
  Holdings holdings = Holdings::from(*read.text);
  for (std::size_t index = 0; index < holdings.charges.size(); ++index) {
    Charge& charge = holdings.charges[index];
    if (charge.key.tag >= tags) throw StoreDown("a ticket's record was written with other hash_tags");
    if (index < read.receipts.size()) charge.receipt = read.receipts[index];
  }
  return holdings;
}

}  // namespace

Later<bool> Tickets::release(Ticket ticket, const Settlement& settlement) {
  if (issued.has_ended_alone(ticket)) return Later(false);
  return Later<bool>(start({.kind = Notice::Kind::released, .ticket = ticket, .settlement = settlement}));
}

Later<bool> Tickets::renew(Ticket ticket) {
  if (issued.has_ended_alone(ticket)) return Later(false);
  return Later<bool>(start({.kind = Notice::Kind::renewed, .ticket = ticket}));
}

void Tickets::read_record(const KeyName& record, std::function<void(const Read&, Fate)> then) {
  Read read;
  read.tag = record.tag;
  read.ticket_key = record.text;
  dispatch(node_.client, std::move(read), std::move(then));
}

Tickets::Running Tickets::start(const Notice& notice, std::shared_ptr<const Issued::Entry> ended) {
  auto errand = std::make_shared<Errand>(notice, node_.names.record(notice.ticket));
  errand->ended = std::move(ended);
  // Other tags are settled only once the record's has answered, so for them a read first tries whether it will.
  const auto is_with_record = [&](const Charge& charge) { return charge.key.tag == errand->record.tag; };
  if (auto known = issued.as_filed(notice.ticket); known && std::ranges::all_of(known->charges, is_with_record)) {
    carry_out(errand, [&] { return *std::move(known); });
    return errand;
  }
  read_record(errand->record, [this, errand](const Read& read, Fate fate) {
    if (fate != Fate::done) return do_without_redis(*errand, Fate::not_run);
    if (!read.text) return do_without_record(*errand);
    carry_out(errand, [&] { return holdings_in(read, node_.client.tags()); });
  });
  return errand;
}

void Tickets::carry_out(const Running& errand, const std::function<Holdings()>& holdings) try {
  errand->holdings = holdings();
  errand->notice.kind == Notice::Kind::released ? release_in_redis(errand) : renew_in_redis(errand);
} catch (const Error&) {
  errand->error = std::current_exception();
  errand->keep();
}

void Tickets::do_without_record(Errand& errand) {
  const Notice& notice = errand.notice;
  keep_with(errand, [&] {
    if (errand.ended) {
      note_no_record(notice, *errand.ended);
    } else if (issued.is_only_here(notice.ticket, node_.time.now())) {
      return apply_alone(notice, false);
    } else if (notice.kind == Notice::Kind::released) {
      hear(notice);  // in case Redis has lost the record
    }
    return false;
  });
}

void Tickets::release_in_redis(const Running& errand) {
  const Notice& notice = errand->notice;
  node_.grants.check_cost_names(errand->holdings, notice.settlement.costs);
  std::vector<Finish> steps =
      node_.grants.finishes(errand->holdings.charges, {notice.ticket}, &notice.settlement, errand->record.tag);
  Finish home = std::move(steps.front());
  home.ticket_key = errand->record.text;
  node_.grants.send(std::move(home), [this, errand, steps](const Finish& step, Fate fate) mutable {
    if (fate != Fate::done) return do_without_redis(*errand, fate);
    if (!step.ok) return do_without_record(*errand);
    errand->ok = true;
    const auto join = std::make_shared<Join>([errand](bool /*all_done*/) { errand->keep(); });
    node_.grants.send_all(std::span(steps).subspan(1), join, [this](const Finish& other, Fate its_fate) {
      if (its_fate == Fate::not_run) node_.grants.settle_later(other);
    });
    pass_on(*errand, join);
  });
}

void Tickets::renew_in_redis(const Running& errand) {
  Renew home;
  home.tag = errand->record.tag;
  home.ticket_key = errand->record.text;
  home.tenant = {errand->notice.ticket};
  std::vector<Charge> elsewhere;
  for (const Charge& charge : errand->holdings.charges) {
    if (charge.key.tag != home.tag) elsewhere.push_back(charge);
    if (charge.key.tag == home.tag && charge.lease > 0) home.slots.push_back({charge.key.text, charge.lease});
  }
  dispatch(node_.client, std::move(home), [this, errand, elsewhere](const Renew& step, Fate fate) {
    if (fate != Fate::done) return do_without_redis(*errand, fate);
    if (!step.ok) return errand->keep();
    const auto join = confirmation(errand);
    node_.grants.renew_slots(elsewhere, step.tenant, 0, false, join);
    pass_on(*errand, join);
  });
}

void Tickets::pass_on(const Errand& errand, const std::shared_ptr<Join>& join) {
  if (errand.holdings.keeper == node_.id) return node_.hear(errand.text);
  if (errand.holdings.keeper == 0) return;
  Tell tell;
  tell.tag = errand.record.tag;
  tell.key = errand.record.text;
  tell.node = errand.holdings.keeper;
  tell.message = errand.text;
  dispatch(node_.client, std::move(tell), [join](const Tell& /*step*/, Fate /*fate*/) {});
}

bool Tickets::apply_to_own_store(const Notice& notice) {
  if (notice.kind == Notice::Kind::renewed) return node_.local.store().renew(notice.ticket);
  detail::Freed freed;
  const bool released = node_.local.store().release(notice.ticket, notice.settlement, freed);
  node_.call_first(freed);
  return released;
}

void Tickets::hear(const Notice& notice) {
  if (notice.kind == Notice::Kind::released) issued.remove(notice.ticket);
  if (notice.kind == Notice::Kind::renewed) issued.note_renewed(notice.ticket, node_.time.now(), false);
  apply_to_own_store(notice);
}

}  // namespace weir::redis
