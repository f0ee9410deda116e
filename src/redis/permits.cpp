#include "redis/permits.hpp"

#include <algorithm>

#include "engine/request_checks.hpp"
#include "redis/node.hpp"

namespace weir::redis {
namespace {

/// Also how soon a Redis that has lost its data hears of the slots in use.
constexpr Micros longest_between_renewals = 1'000'000;
/// Stands in a ticket's Holding for a permit whose release may block.
constinit char may_block = 0;

}  // namespace

void Permits::note_leased(Held& held) const {
  Micros shortest = detail::never;
  for (const Charge& charge : held.holdings.charges) {
    if (charge.lease > 0) shortest = std::min(shortest, charge.lease);
  }
  if (shortest == detail::never) return;
  const Micros now = node_.time.now();
  held.renew_at = now + std::min(shortest / 3, longest_between_renewals);
  held.lapses_at = now + shortest;
}

void Permits::issue_held(Permit& permit, Held held) {
  note_leased(held);
  const std::lock_guard lock(mutex_);
  Held& kept = held_.emplace_front(std::move(held));
  kept.self = held_.begin();
  issue(permit, {.record = &kept});
}

void Permits::issue_ticket(Permit& permit, Ticket ticket, bool blocking) {
  issue(permit, {ticket.low, ticket.high, blocking ? &may_block : nullptr});
}

void Permits::renew_due(const std::vector<bool>& reachable) {
  const Micros now = node_.time.now();
  const auto can_reach = [&](const Charge& charge) { return reachable[charge.key.tag]; };
  const std::lock_guard lock(mutex_);
  std::vector<Held*> due;
  for (Held& held : held_) {
    if (held.renew_at <= now && held.renewal.expired() && std::ranges::any_of(held.holdings.charges, can_reach))
      due.push_back(&held);
  }
  if (due.size() > most_in_a_tick) {
    std::ranges::nth_element(due, due.begin() + most_in_a_tick, {}, &Held::lapses_at);
    due.resize(most_in_a_tick);
  }
  for (Held* held : due) {
    const auto renewal = std::make_shared<Join>(nullptr);
    held->renewal = renewal;
    held->in_redis = true;
    node_.grants.renew_slots(held->holdings.charges, {held->tenant, true}, 0, true, renewal);
    note_leased(*held);
  }
}

void Permits::take_back(detail::Holding holding, const Settlement* settlement) {
  if (node_.left_behind()) return;  // the parent's permit, in a forked child
  if (settlement != nullptr) detail::check_settlement(*settlement);
  const Ticket ticket{holding.low, holding.high};
  if (!ticket) return finish(*static_cast<Held*>(holding.record), settlement);

  const Batch batch;
  Later<bool> released = node_.tickets.release(ticket, settlement == nullptr ? Settlement{} : *settlement);
  const bool names_limits = settlement != nullptr && !settlement->costs.empty();  // which only the record can check
  if (holding.record != &may_block && !names_limits) return;
  try {
    std::move(released).get();
  } catch (const StoreDown&) {
    if (settlement != nullptr && !settlement->unused) throw;
  }
}

void Permits::finish(Held& held, const Settlement* settlement) {
  if (settlement != nullptr) node_.grants.check_cost_names(held.holdings, settlement->costs);
  detail::Freed freed;
  if (held.local != nullptr) node_.local.store().finish(held.local, settlement, freed);
  std::list<Held> ended;
  {
    const std::lock_guard lock(mutex_);
    ended.splice(ended.begin(), held_, held.self);
  }

  const Batch batch;
  const auto answer = std::make_shared<detail::Promise>();
  std::vector<Finish> steps = node_.grants.finishes(held.holdings.charges, {held.tenant, true}, settlement, 0);
  for (Finish& step : held.in_redis ? std::span<Finish>() : steps) step.slots.clear();
  if (const auto renewal = held.renewal.lock()) {  // if Redis turns it back, it may run after the release
    renewal->then = [this, charges = held.holdings.charges, tenant = held.tenant](bool /*all_done*/) {
      node_.grants.free_slots(charges, {tenant, true});
    };
  }
  Grants::Then owe_if_missed;
  if (settlement != nullptr && held.local != nullptr) {
    const Notice notice{.kind = Notice::Kind::released, .settlement = *settlement};
    owe_if_missed = [this, charges = held.holdings.charges, text = notice.text()](const Finish& step, Fate fate) {
      if (fate == Fate::not_run) node_.grants.owe_more(charges, Notice::from(text).settlement, step.tag);
    };
  }
  node_.grants.send_all(steps, std::make_shared<Join>([answer](bool /*all_done*/) { answer->keep(); }),
                        owe_if_missed);
  node_.call_first(freed);
  if (held.blocking) answer->wait();
}

}  // namespace weir::redis
