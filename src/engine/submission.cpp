#include "engine/submission.hpp"

#include <algorithm>
#include <bit>
#include <cstdlib>
#include <string>

#include "engine/hasher.hpp"
#include "engine/request_checks.hpp"

namespace weir::detail {
namespace {

static_assert(bounds::max_items <= bounds::max_limits && bounds::max_items <= 32);

RuleSpec checked_spec(const Item& item) {
  const Algorithm::Kind kind = item.algorithm->kind();
  if (kind != Algorithm::Kind::token_bucket && kind != Algorithm::Kind::fixed_window) {
    throw InvalidRule("an item's limit is a token bucket or a fixed window");
  }
  item.algorithm->validate();
  if (item.space.size() > bounds::max_name) {
    throw TooLarge("an item's space is at most " + std::to_string(bounds::max_name) + " bytes");
  }
  return {.limit = std::string(item.space), .algorithm = *item.algorithm};
}

}  // namespace

Claim ItemRules::claim_for(const Item& item) {
  if (item.algorithm == nullptr) throw BadRequest("an item needs an algorithm");
  const Algorithm& algorithm = *item.algorithm;
  const Hasher& hasher = backend_.hasher();
  const std::uint64_t mixed = (hash_of_numbers(algorithm) + hasher(item.space).low) * 0x9E37'79B9'7F4A'7C15U;
  std::atomic<const Rule*>& recent = recent_[mixed >> 56U];
  const Rule* rule = recent.load(std::memory_order_acquire);
  if (rule == nullptr || rule->spec.algorithm != algorithm || !same_name(rule->spec.limit, item.space)) {
    rule = &backend_.intern(checked_spec(item));
    recent.store(rule, std::memory_order_release);
  }
  return {rule, hasher(item.key) ^ rule->state_salt, std::abs(checked_cost(item.cost, -bounds::max_count)), 0};
}

Submission::Submission(std::span<const Item> items, ItemRules& rules) {
  if (items.size() > bounds::max_items) {
    throw TooLarge("a call takes at most " + std::to_string(bounds::max_items) + " limits");
  }
  for (const Item& item : items) {
    const Set bit = 1U << lines_.size();
    lines_.emplace_back(rules.claim_for(item));
    if (item.cost >= 0 && item.role == Item::Role::binding) binding_ |= bit;
    if (item.cost >= 0 && item.role == Item::Role::alternative) alternatives_ |= bit;
  }
  statement_.items.resize(items.size());
  plan(items);
}

/// First comes what may refuse the call without charging anything that a refusal should spare.
void Submission::plan(std::span<const Item> items) {
  Set together = 0;
  Set afterwards = 0;
  for (std::size_t index = 0; index < items.size(); ++index) {
    const Item& item = items[index];
    const Set bit = 1U << index;
    if (item.cost <= 0) {
      if (item.cost < 0) planned_.emplace_back(Stage::give_back, bit);
      planned_.emplace_back(Stage::look, bit);
    } else if (item.incurred) {
      planned_.emplace_back(Stage::take, bit);
      planned_.emplace_back(Stage::owe_if_over, bit);
    } else if (item.role == Item::Role::binding) {
      together |= bit;
    } else {
      afterwards |= bit;
      if (item.role == Item::Role::alternative && items.size() > 1) planned_.emplace_back(Stage::look, bit);
    }
    if (item.cost < 0) refunds_ |= bit;
  }
  if (together != 0) planned_.emplace_back(Stage::take_if_allowed, together);
  for (const Set kind : {afterwards & alternatives_, afterwards & ~alternatives_}) {
    for (Set left = kind; left != 0; left &= left - 1) planned_.emplace_back(Stage::take_if_allowed, left & -left);
  }
}

bool Submission::refused() const {
  return (over_ & binding_) != 0 || (alternatives_ != 0 && (over_ & alternatives_) == alternatives_);
}

/// Items with the same counts make one claim, under the smaller limit.
void Submission::add_claims(Set items, Turn& turn) const {
  for (Set left = items; left != 0; left &= left - 1) {
    const auto index = static_cast<std::size_t>(std::countr_zero(left));
    Claim claim = lines_[index];
    if (turn.op == Op::peek && (claim.cost == 0 || (refunds_ >> index & 1U) != 0)) claim.cost = 1;
    Claim* const same = std::ranges::find(turn.order.claims, claim.key, &Claim::key);
    if (same == turn.order.claims.end()) {
      turn.order.claims.push_back(claim);
      turn.items.push_back(index);
      continue;
    }
    same->cost += claim.cost;
    if (claim.rule->size < same->rule->size) same->rule = claim.rule;
  }
}

bool Submission::next(Turn& turn) {
  for (; turns_ < planned_.size(); ++turns_) {
    const auto [stage, items] = planned_[turns_];
    const Reason reason = statement_.items[std::countr_zero(items)].reason();
    if (stage == Stage::owe_if_over && (reason == Reason::none || reason == Reason::overload)) continue;

    turn.op = stage == Stage::take || (stage == Stage::take_if_allowed && !refused()) ? Op::acquire : Op::peek;
    if (stage == Stage::give_back) turn.op = Op::refund;
    if (stage == Stage::owe_if_over) turn.op = Op::charge;
    turn.order.terms.action = turn.op == Op::acquire ? Action::acquire : Action::peek;
    if (turn.op == Op::charge) turn.order.terms.action = Action::charge;
    turn.order.claims.clear();
    turn.items.clear();
    add_claims(items, turn);
    return true;
  }
  return false;
}

void Submission::note(const Turn& turn, std::span<const Decision> decisions) {
  const Set items = planned_[turns_++].items;
  for (Set left = turn.op == Op::refund ? 0 : items; left != 0; left &= left - 1) {
    const auto index = static_cast<std::size_t>(std::countr_zero(left));
    const Claim* claim = std::ranges::find(turn.order.claims, lines_[index].key, &Claim::key);
    Ruling& ruling = ruling_of(statement_.items[index]);
    const Ruling before = ruling;
    statement_.items[index] = decisions[claim - turn.order.claims.begin()];
    ruling.limit = nullptr;
    if (turn.op == Op::charge) {
      ruling.reason = before.reason;
      if (ruling.reason == Reason::rate) ruling.retry_after = ruling.reset_after;
    }
    if ((refunds_ >> index & 1U) != 0) {
      ruling.reason = Reason::none;
      ruling.retry_after = {};
    }
    over_ = ruling.reason == Reason::none ? over_ & ~(1U << index) : over_ | 1U << index;
  }
}

Statement Submission::finish() {
  statement_.allowed = !refused();
  return std::move(statement_);
}

}  // namespace weir::detail
