// Releasing and renewing a ticket, on whichever node. Its record names its keys, so that is read first.

#include "redis/grants.hpp"
#include "redis/node.hpp"

namespace weir::redis {
namespace {

/// The script adds the receipts of the step that filed the record, whose charges come first.
Holdings holdings_in(const Read& read) {
  Holdings holdings = Holdings::from(*read.text);
  for (std::size_t index = 0; index < read.receipts.size() && index < holdings.charges.size(); ++index) {
    holdings.charges[index].receipt = read.receipts[index];
  }
  return holdings;
}

}  // namespace

bool Grants::apply_here(const Notice& notice, Ticket ticket) {
  if (notice.kind == Notice::Kind::renewed) return node_.local.store().renew(ticket);
  detail::Freed freed;
  const bool released = node_.local.store().release(ticket, notice.settlement, freed);
  node_.call_first(freed);
  return released;
}

/// If the reply was lost, Redis has a record that this node took for unfiled.
bool Grants::hear(const Notice& notice) {
  return apply_here(notice, notice.ticket) || apply_here(notice, unfiled(notice.ticket));
}

void Grants::pass_on(const std::string& notice, const Holdings& holdings, const KeyName& record,
                     const std::shared_ptr<Join>& join) {
  if (holdings.keeper == node_.id) return node_.hear(notice);
  if (holdings.keeper == 0) return;
  Tell tell;
  tell.tag = record.tag;
  tell.key = record.text;
  tell.node = holdings.keeper;
  tell.message = notice;
  dispatch(node_.client, std::move(tell), [join](const Tell& /*step*/, Fate /*fate*/) {});
}

/// A node that knows the ticket answers for it. Redis is told of a release when it is back.
void Grants::answer_without_redis(const std::string& notice, const Answer& answer) {
  keep_with(*answer, [&] {
    const Notice read = Notice::from(notice);
    if (node_.options.scratch || !hear(read)) throw_store_down();
    ++node_.degraded;
    if (read.kind == Notice::Kind::released) retry_release(notice);
    return true;
  });
}

void Grants::retry_release(const std::string& notice) {
  node_.arrears.retry(node_.names.record(Notice::from(notice).ticket).tag, [this, notice] {
    const Notice read = Notice::from(notice);
    start_release(read, [this, notice] { retry_release(notice); }, std::make_shared<detail::Promise>());
  });
}

void Grants::file_later(Ticket ticket, Holdings holdings, Filing filing) {
  const Tag tag = node_.names.record(ticket).tag;
  node_.arrears.retry(tag, [=, this, holdings = std::move(holdings), filing = std::move(filing)] {
    const auto is_live = [this, ticket] { return node_.local.store().renew(unfiled(ticket)); };
    if (!is_live()) {
      std::vector<Finish> steps = finishes(holdings.charges, {ticket}, nullptr, tag);
      return send_all(steps, nullptr);
    }
    send_renewals(holdings.charges, {ticket}, 0, true, nullptr);
    Decide step;
    step.tag = tag;
    step.filing = filing;
    dispatch(node_.client, std::move(step), [=, this](const Decide& /*step*/, Fate fate) {
      if (fate != Fate::done) return file_later(ticket, holdings, filing);
      if (!is_live()) static_cast<void>(release(ticket, {}));  // it ended just before the record was there
    });
  });
}

void Grants::with_record(const Notice& notice, const Failed& failed, const Answer& answer, Found found) {
  const KeyName record = node_.names.record(notice.ticket);
  Read read;
  read.tag = record.tag;
  read.ticket_key = record.text;
  auto then = [=, this, text = notice.text(), found = std::move(found)](const Read& step, Fate fate) {
    if (fate != Fate::done) return failed();
    try {
      const Notice own = Notice::from(text);
      if (step.text) return found(holdings_in(step), record, text);
      answer->ok = apply_here(own, unfiled(own.ticket));
      if (own.kind == Notice::Kind::released) apply_here(own, own.ticket);  // if Redis has lost the record
    } catch (const Error&) {
      answer->error = std::current_exception();
    }
    answer->keep();
  };
  dispatch(node_.client, std::move(read), std::move(then));
}

void Grants::start_release(const Notice& notice, const Failed& failed, const Answer& answer) {
  with_record(notice, failed, answer,
              [=, this](const Holdings& holdings, const KeyName& record, const std::string& text) {
                const Notice own = Notice::from(text);
                check_cost_names(holdings, own.settlement.costs);
                std::vector<Finish> steps = finishes(holdings.charges, {own.ticket}, &own.settlement, record.tag);
                Finish home = std::move(steps.front());
                home.ticket_key = record.text;
                send(std::move(home), [=, this](const Finish& step, Fate fate) mutable {
                  if (fate != Fate::done) return failed();
                  answer->ok = step.ok;
                  const auto join = std::make_shared<Join>([answer](bool /*all_done*/) { answer->keep(); });
                  if (!step.ok) return;
                  send_all(std::span(steps).subspan(1), join);
                  pass_on(text, holdings, record, join);
                });
              });
}

Later<bool> Grants::release(Ticket ticket, const Settlement& settlement) {
  const Notice notice{.kind = Notice::Kind::released, .ticket = ticket, .settlement = settlement};
  const auto answer = std::make_shared<detail::Promise>();
  start_release(notice, [this, text = notice.text(), answer] { answer_without_redis(text, answer); }, answer);
  return Later<bool>(answer);
}

Later<bool> Grants::renew(Ticket ticket) {
  const Notice notice{.kind = Notice::Kind::renewed, .ticket = ticket};
  const auto answer = std::make_shared<detail::Promise>();
  const Failed failed = [this, text = notice.text(), answer] { answer_without_redis(text, answer); };
  with_record(notice, failed, answer,
              [=, this](const Holdings& holdings, const KeyName& record, const std::string& text) {
                Renew home;
                home.tag = record.tag;
                home.ticket_key = record.text;
                home.tenant = {ticket};
                std::vector<Charge> elsewhere;
                for (const Charge& charge : holdings.charges) {
                  if (charge.key.tag != record.tag) elsewhere.push_back(charge);
                  if (charge.key.tag == record.tag && charge.lease > 0)
                    home.slots.push_back({charge.key.text, charge.lease});
                }
                dispatch(node_.client, std::move(home), [=, this](const Renew& step, Fate fate) {
                  if (fate != Fate::done) return failed();
                  if (!step.ok) return answer->keep();
                  const auto join = confirmation(answer);
                  send_renewals(elsewhere, {ticket}, 0, false, join);
                  pass_on(text, holdings, record, join);
                });
              });
  return Later<bool>(answer);
}

}  // namespace weir::redis
