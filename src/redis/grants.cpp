#include "redis/grants.hpp"

#include <algorithm>

#include "engine/request_checks.hpp"
#include "redis/node.hpp"

namespace weir::redis {
namespace {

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
void Grants::send(Finish finish, Then then) {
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

void Grants::send_all(std::span<Finish> finishes, const std::shared_ptr<Join>& join, const Then& then) {
  for (Finish& finish : finishes) {
    if (is_idle(finish)) continue;
    send(std::move(finish), [join, then](const Finish& step, Fate fate) {
      if (then) then(step, fate);
    });
  }
}

void Grants::settle_later(const Finish& missed) {
  if (missed.spoiled || missed.differences.empty()) return;
  Finish again;
  again.tag = missed.tag;
  again.differences = missed.differences;
  node_.arrears.retry(again.tag, [this, again] {
    send(again, [this](const Finish& step, Fate fate) {
      if (fate != Fate::not_run) return;
      node_.arrears.note_failure();
      settle_later(step);
    });
  });
}

void Grants::free_slots(std::span<const Charge> charges, Tenant tenant) {
  std::vector<Finish> steps = finishes(charges, tenant, nullptr, 0);
  send_all(steps, nullptr);
}

void Grants::undo(std::span<const Charge> charges, Tenant tenant) {
  const Settlement nothing{.cost = 0};
  std::vector<Finish> steps = finishes(charges, tenant, &nothing, 0);
  for (Finish& step : steps) step.undo = true;
  send_all(steps, nullptr);
}

void Grants::renew_slots(std::span<const Charge> charges, Tenant tenant, Micros delay, bool insist,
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

void Grants::owe_more(std::span<const Charge> charges, const Settlement& settlement, std::optional<Tag> only) {
  for (const Charge& charge : charges) {
    const SharedRule* rule = node_.catalog.find(charge.stem, charge.variant);
    if (rule == nullptr || only.value_or(charge.key.tag) != charge.key.tag) continue;
    const std::int64_t more = detail::real_cost(*rule, charge.cost, &settlement) - charge.cost;
    if (more > 0) node_.arrears.owe({rule, charge.line, more, 0}, charge.key);
  }
}

}  // namespace weir::redis
