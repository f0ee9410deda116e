// Turning a grant's charges into steps, and the permits that this process holds.

#include "redis/grants.hpp"

#include <algorithm>

#include "engine/request_checks.hpp"
#include "engine/shared_backend.hpp"
#include "redis/node.hpp"

namespace weir::redis {
namespace {

/// Also how soon a Redis that has lost its data hears of the slots in use.
constexpr Micros longest_between_renewals = 1'000'000;
/// Stands in a ticket's Holding for a permit whose release may block.
constinit char may_block = 0;

template <class Chosen>
Chosen& step_for(std::vector<Chosen>& steps, Tag tag, Tenant tenant) {
  if (const auto found = std::ranges::find(steps, tag, &Step::tag); found != steps.end()) return *found;
  Chosen& step = steps.emplace_back();
  step.tag = tag;
  step.tenant = tenant;
  return step;
}

bool is_idle(const Finish& finish) { return finish.slots.empty() && finish.differences.empty(); }

}  // namespace

void Grants::check_cost_names(const Holdings& holdings, const Costs& costs) const {
  if (costs.empty()) return;
  const auto rate_limits = node_.catalog.rate_limits_of(holdings.policy);
  for (const LimitCost& cost : costs) {
    const auto names_it = [&](const Charge& charge) { return charge.lease == 0 && charge.limit == cost.limit; };
    if (std::ranges::count(rate_limits, cost.limit) > 0 || std::ranges::any_of(holdings.charges, names_it))
      continue;
    detail::throw_not_a_rate_limit(cost.limit, rate_limits);
  }
}

std::vector<Finish> Grants::finishes(std::span<const Charge> charges, Tenant tenant, const Settlement* settlement,
                                     Tag first) const {
  std::vector<Finish> steps;
  step_for(steps, first, tenant);
  for (const Charge& charge : charges) {
    if (charge.lease > 0) {
      step_for(steps, charge.key.tag, tenant).slots.push_back({charge.key.text});
      continue;
    }
    const SharedRule* rule = settlement == nullptr ? nullptr : node_.catalog.find(charge.stem, charge.variant);
    const std::int64_t real = rule == nullptr ? charge.cost : detail::real_cost(*rule, charge.cost, settlement);
    if (real > charge.cost || (real < charge.cost && !charge.receipt.empty())) {
      step_for(steps, charge.key.tag, tenant)
          .differences.push_back({{&rule->script, charge.key.text}, charge.receipt, charge.cost, real});
    }
  }
  return steps;
}

/// Refusals are forgotten twice: for requests that follow this at once, and for those that were already on their
/// way.
void Grants::send(Finish finish, std::function<void(const Finish&, Fate)> then) {
  const auto forget_refusals = [this](const Finish& step) {
    for (const Finish::Slot& slot : step.slots) node_.refusals.forget(slot.key);
    for (const Finish::Difference& difference : step.differences) node_.refusals.forget(difference.key);
  };
  forget_refusals(finish);
  dispatch(node_.client, std::move(finish), [=, this, then = std::move(then)](const Finish& step, Fate fate) {
    forget_refusals(step);
    if (fate != Fate::done && !step.spoiled && step.ticket_key.empty() && !step.slots.empty()) {
      Finish again;
      again.tag = step.tag;
      again.tenant = step.tenant;
      again.slots = step.slots;
      node_.arrears.retry(step.tag, [this, again] { send(again, nullptr); });
    }
    if (then) then(step, fate);
  });
}

void Grants::send_all(std::span<Finish> finishes, const std::shared_ptr<Join>& join) {
  for (Finish& finish : finishes) {
    if (!is_idle(finish)) send(std::move(finish), [join](const Finish& /*step*/, Fate /*fate*/) {});
  }
}

void Grants::undo(std::span<const Charge> charges, Tenant tenant) {
  const Settlement nothing{.cost = 0};
  std::vector<Finish> steps = finishes(charges, tenant, &nothing, 0);
  for (Finish& step : steps) step.undo = true;
  send_all(steps, nullptr);
}

void Grants::send_renewals(std::span<const Charge> charges, Tenant tenant, Micros delay, bool insist,
                           const std::shared_ptr<Join>& join) {
  std::vector<Renew> steps;
  for (const Charge& charge : charges) {
    if (charge.lease > 0)
      step_for(steps, charge.key.tag, tenant).slots.push_back({charge.key.text, delay + charge.lease});
  }
  for (Renew& step : steps) {
    step.insist = insist;
    dispatch(node_.client, std::move(step), [join](const Renew& /*step*/, Fate fate) {
      if (join) join->note(fate);
    });
  }
}

Micros Grants::next_renewal(const Holdings& holdings) const {
  Micros shortest = detail::never;
  for (const Charge& charge : holdings.charges) {
    if (charge.lease > 0) shortest = std::min(shortest, charge.lease);
  }
  if (shortest == detail::never) return detail::never;
  return node_.time.now() + std::min(shortest / 3, longest_between_renewals);
}

void Grants::issue_held(Permit& permit, Held held) {
  held.renew_at = next_renewal(held.holdings);
  const std::lock_guard lock(mutex_);
  Held& kept = held_.emplace_front(std::move(held));
  kept.self = held_.begin();
  issue(permit, {.record = &kept});
}

void Grants::issue_ticket(Permit& permit, Ticket ticket, bool blocking) {
  issue(permit, {ticket.low, ticket.high, blocking ? &may_block : nullptr});
}

/// Renewals are sent under the lock, so none can follow a permit's release and take its slot again.
void Grants::tick() {
  const Micros now = node_.time.now();
  const Batch batch;
  const std::lock_guard lock(mutex_);
  for (Held& held : held_) {
    if (held.renew_at > now) continue;
    const auto can_reach = [&](const Charge& charge) { return node_.client.reachable(charge.key.tag); };
    if (std::ranges::none_of(held.holdings.charges, can_reach)) continue;
    send_renewals(held.holdings.charges, {held.tenant, true}, 0, true, nullptr);
    held.renew_at = next_renewal(held.holdings);
  }
}

void Grants::take_back(detail::Holding holding, const Settlement* settlement) {
  if (node_.left_behind()) return;  // the parent's permit, in a forked child
  if (settlement != nullptr) detail::check_settlement(*settlement);
  const Ticket ticket{holding.low, holding.high};
  if (!ticket) return finish_held(*static_cast<Held*>(holding.record), settlement);

  const Batch batch;
  Later<bool> released = release(ticket, settlement == nullptr ? Settlement{} : *settlement);
  if (holding.record != &may_block) return;
  try {
    std::move(released).get();
  } catch (const StoreDown&) {
    if (settlement != nullptr && !settlement->unused) throw;
  }
}

void Grants::finish_held(Held& held, const Settlement* settlement) {
  if (settlement != nullptr) check_cost_names(held.holdings, settlement->costs);
  detail::Freed freed;
  if (held.local != nullptr) node_.local.store().finish(held.local, settlement, freed);
  std::list<Held> ended;
  {
    const std::lock_guard lock(mutex_);
    ended.splice(ended.begin(), held_, held.self);
  }

  const Batch batch;
  const auto answer = std::make_shared<detail::Promise>();
  std::vector<Finish> steps = finishes(held.holdings.charges, {held.tenant, true}, settlement, 0);
  send_all(steps, std::make_shared<Join>([answer](bool /*all_done*/) { answer->keep(); }));
  node_.call_first(freed);
  if (held.blocking) answer->wait();
}

}  // namespace weir::redis
