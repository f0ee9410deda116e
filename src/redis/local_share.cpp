#include "redis/local_share.hpp"

#include <algorithm>

namespace weir::redis {
namespace {

using detail::Claim;

/// The share may be one that a warm-up cannot count exactly. A rounder one can be, and the whole always can.
std::int64_t countable(std::int64_t share, const Algorithm& whole) {
  const auto exact = [&](std::int64_t count) {
    return detail::WarmUp(count, whole.period().length().count(), whole.options().over->count()).exact();
  };
  for (std::int64_t step = 10; share < whole.count() && !exact(share); step *= 10) {
    share = (share + step - 1) / step * step;
  }
  return std::min(share, whole.count());
}

Algorithm share_of(const Algorithm& whole, std::uint64_t weight, std::uint64_t total) {
  const auto part = [&](std::int64_t count) {
    return static_cast<std::int64_t>(detail::divide_up(detail::product(count, weight), total));
  };
  const std::int64_t count = part(whole.count());
  const bool warms = whole.kind() == Algorithm::Kind::warm_up;
  Algorithm share(whole.kind(), warms ? countable(count, whole) : count, whole.period());
  if (const auto burst = whole.options().burst) share = share.burst(part(*burst));
  if (const auto queue = whole.options().queue) share = share.queue(part(*queue + 1) - 1);
  return share.inheriting(whole);
}

Claim here(Claim claim) {
  claim.rule = SharedRule::of(*claim.rule).local.load(std::memory_order_acquire);
  return claim;
}

}  // namespace

void LocalShare::adopt(std::vector<const SharedRule*> rules) {
  const std::lock_guard lock(rules_mutex_);
  rules_ = std::move(rules);
  std::vector<detail::RuleSpec> specs;
  specs.reserve(rules_.size());
  for (const SharedRule* rule : rules_) specs.push_back(rule->spec);
  wholes_ = store_.adopt(specs);
  rescale();
}

void LocalShare::set_total_weight(std::uint64_t total) {
  const std::lock_guard lock(rules_mutex_);
  if (std::exchange(total_weight_, total) != total) rescale();
}

detail::RuleSpec LocalShare::spec_here(const SharedRule& rule) const {
  detail::RuleSpec spec = rule.spec;
  if (!rule.on_node()) spec.algorithm = share_of(spec.algorithm, weight_, total_weight_);
  return spec;
}

void LocalShare::admit(const SharedRule& rule) {
  if (rule.local_edition == edition_) return;
  const std::lock_guard lock(rules_mutex_);
  rule.local = &store_.intern(spec_here(rule));
  rule.local_edition = edition_.load();
}

void LocalShare::refund(const Claim& claim) { store_.refund(here(claim)); }

void LocalShare::rescale() {
  static std::atomic<std::uint64_t> editions{0};
  edition_ = ++editions;
  for (std::size_t index = 0; index < rules_.size(); ++index) {
    const SharedRule& rule = *rules_[index];
    if (rule.on_node() || !rule.counted_here() || total_weight_ == weight_) {
      rule.local = wholes_[index];
      continue;
    }
    const detail::Rule*& share = shares_[{&rule, total_weight_}];
    if (share == nullptr) share = &store_.add_aside(spec_here(rule));
    rule.local = share;
  }
}

bool LocalShare::examine(std::span<const Claim> claims, const detail::Terms& terms,
                         std::span<detail::Finding> findings) {
  const std::lock_guard lock(set_aside_mutex_);
  bool passed = true;
  for (std::size_t index = 0; index < claims.size(); ++index) {
    Claim claim = here(claims[index]);
    if (const auto others = set_aside_.find(claim.key); others != set_aside_.end()) claim.ahead += others->second;
    const detail::Finding& finding = findings[index] = store_.examine(claim, terms);
    passed = passed && finding.passes();
  }
  if (!passed || terms.action != detail::Action::acquire) return passed;
  for (const Claim& claim : claims) set_aside_[claim.key] += claim.cost;
  return true;
}

void LocalShare::release_set_aside(std::span<const Claim> claims) {
  for (const Claim& claim : claims) {
    const auto entry = set_aside_.find(claim.key);
    entry->second -= claim.cost;
    if (entry->second == 0) set_aside_.erase(entry);
  }
}

void LocalShare::give_up(std::span<const Claim> set_aside) {
  const std::lock_guard lock(set_aside_mutex_);
  release_set_aside(set_aside);
}

bool LocalShare::record(detail::Order& order, detail::Transcript& transcript, std::span<const Claim> set_aside) {
  for (Claim& claim : order.claims) claim = here(claim);
  if (set_aside.empty()) return store_.record(order, transcript);
  const std::lock_guard lock(set_aside_mutex_);
  release_set_aside(set_aside);
  return store_.record(order, transcript);
}

std::int64_t LocalShare::used(const SharedRule& rule, detail::Fingerprint key) {
  const Claim claim = here({&rule, key, 1, 0});
  return claim.rule->latest().size - store_.examine(claim, {}).standing.remaining;
}

std::vector<Claim> LocalShare::counted_here(std::span<const Claim> claims) {
  std::vector<Claim> kept;
  for (const Claim& claim : claims) {
    if (SharedRule::of(*claim.rule).counted_here()) kept.push_back(here(claim));
  }
  return kept;
}

}  // namespace weir::redis
