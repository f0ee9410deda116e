#include "memory/rule_book.hpp"

#include <algorithm>
#include <map>
#include <set>
#include <tuple>
#include <utility>

#include "engine/hasher.hpp"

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

auto numbers_of(const RuleSpec& spec) {
  const Algorithm& algorithm = spec.algorithm;
  const Algorithm::Options& options = algorithm.options();
  return std::tuple(algorithm.count(), algorithm.period().length(), algorithm.period().unit(), options.burst,
                    options.queue, options.align, options.timezone.get(), options.margin, options.over,
                    options.lease, spec.keep);
}

}  // namespace

Rule& RuleBook::add(const RuleSpec& spec, const Hasher& hasher) {
  const auto id = static_cast<std::uint32_t>(rules_.size());
  Rule& rule = *rules_.emplace_back(std::make_unique<Rule>(spec, id));
  rule.limit_salt = limit_salt_of(spec, hasher);
  rule.state_salt = state_salt_of(spec, hasher);
  if (indexes_.empty() || indexes_.back().size() == id) {
    std::vector<const Rule*> wider = indexes_.empty() ? std::vector<const Rule*>() : indexes_.back();
    wider.resize(2 * id + 1);
    index_.store(indexes_.emplace_back(std::move(wider)).data(), std::memory_order_release);
  }
  indexes_.back()[id] = &rule;
  return rule;
}

RuleBook::Adoption RuleBook::adopt(std::span<const RuleSpec> specs, const Hasher& hasher, const Timeline& time) {
  const std::lock_guard lock(mutex_);
  using Place = std::pair<Fingerprint, std::uint32_t>;
  std::map<Place, Rule*> retiring;
  for (Rule* rule : in_force_) retiring[{rule->state_salt, rule->spec.position}] = rule;

  Adoption adoption;
  std::vector<Rule*> in_force;
  std::vector<std::pair<Rule*, Rule*>> successions;
  for (const RuleSpec& spec : specs) {
    const auto old = retiring.extract({state_salt_of(spec, hasher), spec.position});
    const bool same = old && numbers_of(old.mapped()->spec) == numbers_of(spec);
    in_force.push_back(same ? old.mapped() : &add(spec, hasher));
    if (old && !same) successions.emplace_back(old.mapped(), in_force.back());
  }
  for (const auto& [old, heir] : successions) {
    old->successor = heir;
    old->succeeded_at = time.now();
  }
  adoption.rules.assign(in_force.begin(), in_force.end());
  adoption.changed = std::set(in_force.begin(), in_force.end()) != std::set(in_force_.begin(), in_force_.end());
  in_force_ = std::move(in_force);
  return adoption;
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
