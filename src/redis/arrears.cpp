#include "redis/arrears.hpp"

#include <algorithm>

#include "redis/dispatch.hpp"
#include "redis/script/steps.hpp"
#include "weir/later.hpp"

namespace weir::redis {
namespace {

constexpr std::size_t most_in_a_tick = 500;

}  // namespace

void Arrears::owe(const detail::Claim& claim, const KeyName& name) {
  const std::lock_guard lock(mutex_);
  if (debts_.size() >= capacity && !debts_.contains(claim.key)) return;
  Debt& debt = debts_.try_emplace(claim.key, Debt{nullptr, name, 0}).first->second;
  debt.rule = &SharedRule::of(*claim.rule);
  debt.cost = std::min(debt.cost + claim.cost, bounds::max_count);
  in_debt_ = true;
}

void Arrears::pay(detail::Fingerprint key) {
  if (!in_debt_.load(std::memory_order_relaxed)) return;
  std::unique_lock lock(mutex_);
  const auto debt = debts_.find(key);
  if (debt == debts_.end() || !client_.reachable(debt->second.name.tag)) return;
  auto due = debts_.extract(debt);
  lock.unlock();
  send(std::move(due));
}

void Arrears::forgive(detail::Fingerprint key) {
  const std::lock_guard lock(mutex_);
  debts_.erase(key);
}

/// What no longer counts in this node's share would no longer count in Redis either.
void Arrears::send(Debts::node_type due) {
  const Debt& debt = due.mapped();
  const detail::Claim claim{debt.rule, due.key(), std::min(debt.cost, local_.used(*debt.rule, due.key())), 0};
  if (claim.cost <= 0) return;
  Decide charge;
  charge.tag = debt.name.tag;
  charge.action = detail::Action::charge;
  charge.into_debt = false;
  charge.wants.push_back({{&debt.rule->script, debt.name.text}, claim.cost});
  dispatch(client_, std::move(charge), [this, claim, name = debt.name](const Decide& step, Fate fate) {
    if (fate == Fate::not_run && !step.spoiled) owe(claim, name);
  });
}

void Arrears::retry(Tag tag, std::function<void()> errand) {
  const std::lock_guard lock(mutex_);
  if (errands_.size() < capacity) errands_.push_back({tag, std::move(errand)});
}

void Arrears::tick() {
  std::vector<bool> reachable;
  std::vector<Debts::node_type> debts;
  std::vector<Errand> errands;
  {
    const std::lock_guard lock(mutex_);
    in_debt_ = !debts_.empty();
    if (debts_.empty() && errands_.empty()) return;
    for (Tag tag = 0; tag < client_.tags(); ++tag) reachable.push_back(client_.reachable(tag));
    if (std::ranges::count(reachable, true) == 0) return;

    for (auto debt = debts_.begin(); debt != debts_.end() && debts.size() < most_in_a_tick;) {
      const auto here = debt++;
      if (reachable[here->second.name.tag]) debts.push_back(debts_.extract(here));
    }
    std::erase_if(errands_, [&](Errand& errand) {
      if (errands.size() >= most_in_a_tick || !reachable[errand.tag]) return false;
      errands.push_back(std::move(errand));
      return true;
    });
  }
  const Batch batch;
  for (auto& debt : debts) send(std::move(debt));
  for (const Errand& errand : errands) errand.run();
}

}  // namespace weir::redis
