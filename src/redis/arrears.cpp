#include "redis/arrears.hpp"

#include <algorithm>

#include "redis/dispatch.hpp"

namespace weir::redis {
namespace {

/// Moves out the entries from `next` on for as long as they have that tag, until there are enough.
template <class Map, class HasTag>
void take_some(Map& all, typename Map::iterator next, HasTag has_tag, std::vector<typename Map::node_type>& taken) {
  while (next != all.end() && has_tag(next->first) && taken.size() < most_in_a_tick)
    taken.push_back(all.extract(next++));
}

}  // namespace

void Arrears::owe(const detail::Claim& claim, const KeyName& name) {
  const std::lock_guard lock(mutex_);
  if (debts_.size() >= capacity && !debts_.contains({name.tag, claim.key})) {
    overflowed_ = true;
    return;
  }
  Debt& debt = debts_.try_emplace({name.tag, claim.key}, Debt{nullptr, name, 0}).first->second;
  debt.rule = &SharedRule::of(*claim.rule);
  debt.cost = std::min(debt.cost + claim.cost, bounds::max_count);
  in_debt_ = true;
}

void Arrears::pay(Tag tag, detail::Fingerprint key) {
  if (!in_debt_.load(std::memory_order_relaxed) || !client_.reachable(tag)) return;
  std::unique_lock lock(mutex_);
  auto due = debts_.extract({tag, key});
  lock.unlock();
  if (due) send(std::move(due));
}

void Arrears::forgive(Tag tag, detail::Fingerprint key) {
  const std::lock_guard lock(mutex_);
  debts_.erase({tag, key});
}

/// What no longer counts in this node's share would no longer count in Redis either.
void Arrears::send(Debts::node_type due) {
  const Debt& debt = due.mapped();
  const detail::Fingerprint key = due.key().second;
  const detail::Claim claim{debt.rule, key, std::min(debt.cost, local_.used(*debt.rule, key)), 0};
  if (claim.cost <= 0) return;
  Decide charge;
  charge.tag = debt.name.tag;
  charge.action = detail::Action::charge;
  charge.into_debt = false;
  charge.wants.push_back({{&debt.rule->script, debt.name.text}, claim.cost});
  dispatch(client_, std::move(charge), [this, claim, name = debt.name](const Decide& step, Fate fate) {
    if (fate != Fate::not_run || step.spoiled) return;
    note_failure();
    owe(claim, name);
  });
}

void Arrears::retry(Tag tag, std::function<void()> errand) {
  const std::lock_guard lock(mutex_);
  if (errands_.size() >= capacity) overflowed_ = true;
  if (errands_.size() < capacity) errands_.emplace(tag, std::move(errand));
}

void Arrears::send_some(const std::vector<bool>& reachable) {
  std::vector<Debts::node_type> debts;
  std::vector<decltype(errands_)::node_type> errands;
  {
    const std::lock_guard lock(mutex_);
    in_debt_ = !debts_.empty();
    for (Tag tag = 0; tag < reachable.size() && (in_debt_ || !errands_.empty()); ++tag) {
      if (!reachable[tag]) continue;
      take_some(debts_, debts_.lower_bound({tag, {}}), [&](const auto& key) { return key.first == tag; }, debts);
      take_some(errands_, errands_.lower_bound(tag), [&](Tag key) { return key == tag; }, errands);
    }
  }
  for (auto& debt : debts) send(std::move(debt));
  for (const auto& errand : errands) errand.mapped()();
}

}  // namespace weir::redis
