#include "redis/catalog.hpp"

#include <algorithm>

#include "redis/key_names.hpp"

namespace weir::redis {
namespace {

using detail::Bucket;
using detail::Rule;

constexpr std::size_t most_changes = 16;

}  // namespace

std::vector<const SharedRule*> Catalog::adopt(std::span<const detail::RuleSpec> specs, detail::Micros now) {
  const std::lock_guard lock(mutex_);
  const std::vector<const Rule*> bases = book_.adopt(specs, hasher_, time_).rules;
  std::map<std::string, std::vector<std::size_t>> places;
  for (std::size_t place = 0; place < specs.size(); ++place) places[stem_of(specs[place])].push_back(place);
  std::erase_if(families_, [&](const auto& family) { return !places.contains(family.first); });

  in_force_.resize(specs.size());
  for (const auto& [stem, members] : places) {
    std::vector<const Rule*> own;
    for (const std::size_t place : members) own.push_back(bases[place]);
    Family& family = families_[stem];
    const detail::Sharing& sharing = specs[members.front()].sharing;
    const bool same = std::ranges::equal(family.members, own, {}, &Rule::id, &Rule::id);
    if (!same || family.members.front()->spec.sharing != sharing) renew(family, stem, own, sharing, now);
    for (std::size_t turn = 0; turn < members.size(); ++turn) in_force_[members[turn]] = family.members[turn];
  }
  return in_force_;
}

void Catalog::renew(Family& family, const std::string& stem, std::span<const Rule* const> bases,
                    const detail::Sharing& sharing, detail::Micros now) {
  if (std::holds_alternative<Bucket>(bases.front()->kernel)) note_rates(family, bases, now);
  family.members.clear();
  for (const Rule* base : bases) {
    const auto variant = static_cast<std::uint32_t>(family.members.size());
    family.members.push_back(&rules_.emplace_back(*base, sharing, stem, variant, family.history));
  }
}

/// `history.in_force` has one rate for each member. A limit of zero has no rate, so the last one goes on.
void Catalog::note_rates(Family& family, std::span<const Rule* const> bases, detail::Micros now) const {
  RateHistory& history = family.history;
  std::vector<Bucket> rates;
  for (const Rule* base : bases) rates.push_back(std::get<Bucket>(base->kernel));

  std::vector<RateHistory::Change> changes;
  for (std::size_t old = 0; old < family.members.size(); ++old) {
    const Rule& heir = book_[family.members[old]->id].latest();
    const auto place = std::ranges::find(bases, &heir);
    if (place == bases.end()) continue;
    Bucket& rate = rates[place - bases.begin()];
    if (heir.info.count == 0) rate = history.in_force[old];
    changes.push_back({now, history.in_force[old], rate});
  }
  // A key names only its rate, so while any override still has that rate, its keys stay with it.
  for (const RateHistory::Change& change : changes) {
    const auto is_old_rate = [&](const Bucket& rate) { return same_rate(rate, change.from); };
    if (std::ranges::none_of(rates, is_old_rate)) history.changes.push_back(change);
  }
  const std::size_t surplus = history.changes.size() - std::min(history.changes.size(), most_changes);
  history.changes.erase(history.changes.begin(), history.changes.begin() + static_cast<std::ptrdiff_t>(surplus));
  history.in_force = std::move(rates);
  history.since = now;
}

const SharedRule& Catalog::intern(const detail::RuleSpec& spec) {
  const std::lock_guard lock(mutex_);
  const Rule& base = book_.intern(spec, hasher_);
  const SharedRule*& rule = items_[base.id];
  const RateHistory history{.changes = {}, .in_force = {}, .any_rate = true};
  const detail::Sharing sharing = spec.is_item() ? detail::Sharing{.per = {"key"}} : spec.sharing;
  if (rule == nullptr) rule = &rules_.emplace_back(base, sharing, stem_of(spec), 0, history);
  return *rule;
}

std::vector<const SharedRule*> Catalog::in_force() const {
  const std::lock_guard lock(mutex_);
  return in_force_;
}

const SharedRule* Catalog::find(std::string_view stem, std::uint32_t variant) const {
  const std::lock_guard lock(mutex_);
  const auto family = families_.find(stem);
  if (family == families_.end()) return nullptr;
  const auto& members = family->second.members;
  return members[variant < members.size() ? variant : 0];
}

}  // namespace weir::redis
