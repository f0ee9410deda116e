#include "memory/rule_book.hpp"

#include <algorithm>
#include <map>
#include <set>
#include <utility>

#include "engine/hasher.hpp"
#include "memory/cell.hpp"

namespace weir::detail {
namespace {

using Kind = Algorithm::Kind;

Fingerprint limit_salt_of(const RuleSpec& spec, const Hasher& hasher) {
  return hasher.join(hasher.join({}, hasher(spec.policy)), hasher(spec.limit));
}

/// Rules with the same salt share their counts.
Fingerprint state_salt_of(const RuleSpec& spec, const Hasher& hasher) {
  const Kind kind = spec.algorithm.kind();
  const bool windowed = kind == Kind::fixed_window || kind == Kind::sliding_counter;
  const auto period = static_cast<std::uint64_t>(windowed ? spec.algorithm.period().length().count() : 0);
  return hasher.join(limit_salt_of(spec, hasher), {period, static_cast<std::uint32_t>(kind)});
}

struct Heir {
  explicit Heir(RuleSpec its_spec) : spec(std::move(its_spec)) {}

  RuleSpec spec;
  std::vector<Rule*> of;
};

bool same_condition(const Rule& old, const Heir& heir) { return old.spec.condition == heir.spec.condition; }
bool same_numbers(const Rule& old, const Heir& heir) {
  return old.spec.algorithm == heir.spec.algorithm && old.spec.keep == heir.spec.keep;
}

/// A limit and those of its overrides that share its counts, before and after a reload.
struct Family {
  std::vector<Rule*> old;
  std::vector<Heir*> heirs;

  /// An override is known by its condition or, if that was edited, by its numbers or its turn. The keys of one
  /// that is gone fall to the limit's own rule.
  void pair_up() {
    pair_where(same_condition);
    pair_where(
        [](const Rule& rule, const Heir& heir) { return heir.spec.condition != 0 && same_numbers(rule, heir); });
    pair_where([](const Rule& /*rule*/, const Heir& /*heir*/) { return true; });
    if (!heirs.empty() && heirs[0]->spec.condition == 0)
      heirs[0]->of.insert(heirs[0]->of.end(), old.begin(), old.end());
  }

  template <class Fits>
  void pair_where(Fits fits) {
    std::ranges::reverse(old);  // most are found at once, and are then cheap to remove
    for (Heir* heir : heirs) {
      if (!heir->of.empty()) continue;
      const auto found =
          std::find_if(old.rbegin(), old.rend(), [&](const Rule* rule) { return fits(*rule, *heir); });
      if (found == old.rend()) continue;
      heir->of.push_back(*found);
      old.erase(std::next(found).base());
    }
    std::ranges::reverse(old);
  }
};

}  // namespace

Rule& RuleBook::add(const RuleSpec& spec, const Hasher& hasher) {
  const auto id = static_cast<std::uint32_t>(rules_.size());
  Rule& rule = *rules_.emplace_back(std::make_unique<Rule>(spec, id));
  if (!is_boxed(form_of(rule.kernel)) && !rule.is_leaky()) rule.largest_quick_cost = rule.size;
  rule.limit_salt = limit_salt_of(spec, hasher);
  rule.state_salt = state_salt_of(spec, hasher);
  if (indexes_.empty() || indexes_.back().size() == id) {
    std::vector<const Rule*> wider = indexes_.empty() ? std::vector<const Rule*>() : indexes_.back();
    wider.resize(2 * id + 1);
    index_.store(indexes_.emplace_back(std::move(wider)).data(), std::memory_order_release);
  }
  indexes_.back()[id] = &rule;
  if (spec.is_interned()) items_.emplace(rule.state_salt.low + hash_of_numbers(spec.algorithm), &rule);
  return rule;
}

RuleBook::Adoption RuleBook::adopt(std::span<const RuleSpec> specs, const Hasher& hasher, const Timeline& time) {
  const std::lock_guard lock(mutex_);
  std::vector<Heir> heirs(specs.begin(), specs.end());
  std::map<Fingerprint, Family> families;
  for (Rule* rule : in_force_) families[rule->state_salt].old.push_back(rule);
  for (Heir& heir : heirs) families[state_salt_of(heir.spec, hasher)].heirs.push_back(&heir);
  for (auto& [salt, family] : families) family.pair_up();

  Adoption adoption;
  std::vector<Rule*> in_force;
  for (Heir& heir : heirs) {
    // A limit of zero is a switch that will be turned back, so it forgets no sooner than what it replaces.
    if (heir.spec.algorithm.count() == 0 && !heir.of.empty())
      heir.spec.keep = std::max(heir.spec.keep, heir.of[0]->spec.keep);
    const bool same = heir.of.size() == 1 && same_condition(*heir.of[0], heir) && same_numbers(*heir.of[0], heir);
    in_force.push_back(same ? heir.of[0] : &add(heir.spec, hasher));
  }
  for (std::size_t index = 0; index < heirs.size(); ++index) {
    for (Rule* old : heirs[index].of) {
      if (old == in_force[index]) continue;
      old->successor = in_force[index];
      old->succeeded_at = time.now();
    }
  }
  adoption.rules.assign(in_force.begin(), in_force.end());
  adoption.changed = std::set(in_force.begin(), in_force.end()) != std::set(in_force_.begin(), in_force_.end());
  in_force_ = std::move(in_force);
  return adoption;
}

const Rule& RuleBook::intern(const RuleSpec& spec, const Hasher& hasher) {
  const std::lock_guard lock(mutex_);
  const auto [first, last] = items_.equal_range(state_salt_of(spec, hasher).low + hash_of_numbers(spec.algorithm));
  const auto known = std::find_if(first, last, [&](const auto& entry) {
    const RuleSpec& other = entry.second->spec;
    return other.algorithm == spec.algorithm && other.limit == spec.limit && other.policy == spec.policy;
  });
  if (known != last) return *known->second;
  if (!spec.is_item()) return add(spec, hasher);  // an adaptive limit has few counts
  std::size_t& interned = interned_[spec.algorithm.kind()];
  if (interned == bounds::max_item_algorithms) {
    throw StoreFull("calls have brought " + std::to_string(interned) +
                    " different limits, which is the most until a restart");
  }
  ++interned;
  return add(spec, hasher);
}

const Rule& RuleBook::add_aside(const RuleSpec& spec, const Hasher& hasher) {
  const std::lock_guard lock(mutex_);
  return add(spec, hasher);
}

std::vector<std::string_view> RuleBook::rate_limits_of(std::string_view policy) const {
  const std::lock_guard lock(mutex_);
  std::vector<std::string_view> names;
  for (const Rule* rule : in_force_) {
    if (rule->spec.policy == policy && !rule->is_concurrency()) names.emplace_back(rule->spec.limit);
  }
  return names;
}

std::vector<RuleBook::Record> RuleBook::records() const {
  const std::lock_guard lock(mutex_);
  std::vector<Record> records;
  records.reserve(rules_.size());
  for (const auto& rule : rules_) {
    const Rule* successor = rule->successor;
    records.push_back({rule->spec, false, successor == nullptr ? none : successor->id, rule->succeeded_at});
  }
  for (const Rule* rule : in_force_) records[rule->id].in_force = true;
  return records;
}

void RuleBook::restore(const std::vector<Record>& records, const Hasher& hasher) {
  const std::lock_guard lock(mutex_);
  for (const Record& record : records) add(record.spec, hasher);
  for (std::size_t id = 0; id < records.size(); ++id) {
    if (records[id].in_force) in_force_.push_back(rules_[id].get());
    if (records[id].successor != none) rules_[id]->successor = rules_[records[id].successor].get();
    rules_[id]->succeeded_at = records[id].succeeded_at;
  }
}

}  // namespace weir::detail
