#include "redis/issued.hpp"

#include <algorithm>

namespace weir::redis {
namespace {

/// Keeps the lock short. At twenty rounds a second it outruns the rate at which Redis can give tickets.
constexpr std::size_t most_in_a_round = 10'000;

}  // namespace

void Issued::add(Entry entry) {
  const detail::Fingerprint key = key_of(entry.ticket);
  const std::lock_guard lock(mutex_);
  if (entry.behind) due_.insert(key);
  entries_.emplace(key, std::move(entry));
}

std::optional<Issued::Entry> Issued::remove(Ticket ticket) {
  const std::lock_guard lock(mutex_);
  due_.erase(key_of(ticket));
  auto removed = entries_.extract(key_of(ticket));
  return removed ? std::optional(std::move(removed.mapped())) : std::nullopt;
}

void Issued::note_ended_alone(Ticket ticket, Micros ends) {
  const std::lock_guard lock(mutex_);
  ended_alone_.insert(key_of(ticket));
  forgotten_at_.emplace(ends, key_of(ticket));
}

bool Issued::has_ended_alone(Ticket ticket) const {
  const std::lock_guard lock(mutex_);
  return ended_alone_.contains(key_of(ticket));
}

void Issued::note_renewed(Ticket ticket, Micros now, bool without_redis) {
  const std::lock_guard lock(mutex_);
  const auto found = entries_.find(key_of(ticket));
  if (found == entries_.end()) return;
  Entry& entry = found->second;
  entry.ends = std::max(entry.ends, now + entry.life);
  if (!without_redis) entry.filed_until = entry.ends;
  if (without_redis && !std::exchange(entry.behind, true)) due_.insert(found->first);
}

std::optional<Holdings> Issued::as_filed(Ticket ticket) const {
  const std::lock_guard lock(mutex_);
  const auto found = entries_.find(key_of(ticket));
  return found == entries_.end() || found->second.behind ? std::nullopt : std::optional(found->second.holdings);
}

bool Issued::is_only_here(Ticket ticket, Micros now) const {
  const std::lock_guard lock(mutex_);
  const auto found = entries_.find(key_of(ticket));
  return found != entries_.end() && found->second.behind && found->second.filed_until <= now;
}

std::vector<Issued::Entry> Issued::take_due(std::size_t most, const std::vector<bool>& reachable, Micros now) {
  std::vector<Entry> taken;
  const std::lock_guard lock(mutex_);
  auto next = due_.lower_bound(taken_to_);
  for (std::size_t seen = 0; next != due_.end() && taken.size() < most && seen < most_in_a_round; ++seen) {
    const auto key = next++;
    Entry& entry = entries_.at(*key);
    const auto is_away = [&](const Charge& charge) { return charge.lease > 0 && !reachable[charge.key.tag]; };
    if (!reachable[key->high % reachable.size()] || std::ranges::any_of(entry.holdings.charges, is_away)) continue;
    due_.erase(key);
    if (entry.ends <= now) continue;
    entry.in_redis = true;
    taken.push_back(entry);
  }
  taken_to_ = next == due_.end() ? detail::Fingerprint{} : *next;
  return taken;
}

bool Issued::note_filed(Ticket ticket, bool done, Micros now) {
  const std::lock_guard lock(mutex_);
  const auto found = entries_.find(key_of(ticket));
  if (found == entries_.end()) return false;
  found->second.behind = !done;
  if (done) found->second.filed_until = now + found->second.life;
  if (!done) due_.insert(found->first);
  return true;
}

void Issued::sweep(Micros now) {
  constexpr std::size_t under_one_lock = 500;
  for (std::size_t seen = 0; seen < most_in_a_round; seen += under_one_lock) {
    const std::lock_guard lock(mutex_);
    while (!forgotten_at_.empty() && forgotten_at_.begin()->first <= now)
      ended_alone_.erase(forgotten_at_.extract(forgotten_at_.begin()).mapped());
    auto next = entries_.lower_bound(swept_to_);
    for (std::size_t step = 0; next != entries_.end() && step < under_one_lock; ++step) {
      const auto entry = next++;
      if (entry->second.ends > now) continue;
      due_.erase(entry->first);
      entries_.erase(entry);
    }
    swept_to_ = next == entries_.end() ? detail::Fingerprint{} : next->first;
    if (next == entries_.end()) return;
  }
}

}  // namespace weir::redis
