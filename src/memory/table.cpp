#include "memory/table.hpp"

#include <algorithm>
#include <mutex>

#include "system/small_heap.hpp"

namespace weir::detail {
namespace {

constexpr Micros tidy_interval = 1000;
/// A page takes some tens of microseconds at worst.
constexpr std::size_t most_pages_a_call = 6;

}  // namespace

Table::Table(const RuleBook& book, std::size_t max_keys, std::size_t max_bytes)
    : usage_(max_keys, max_bytes), context_{pool_, usage_, book} {
  for (std::size_t index = 0; index < shard_count; ++index) shards_[index].attach(context_, routes_[index]);
}

Table::~Table() {
  for (Shard& shard : shards_) shard.destroy();
}

void Table::sweep_a_little(Micros now) {
  Micros due = next_tidy_.load(std::memory_order_relaxed);
  if (now < due || !next_tidy_.compare_exchange_strong(due, now + tidy_interval, std::memory_order_relaxed)) return;
  const auto missed = static_cast<std::size_t>((now - due) / tidy_interval);
  Shard& shard = shards_[next_shard()];
  if (const std::unique_lock lock(shard, std::try_to_lock); lock) {
    shard.sweep(now - idle_grace, std::min(missed + 1, most_pages_a_call));
  }
  small_heap::trim_once();
}

bool Table::reclaim(Micros now) {
  const std::size_t before = usage_.bytes();
  const std::size_t first = next_shard();
  for (std::size_t step = 0; step < shard_count; ++step) {
    Shard& shard = shards_[(first + step) % shard_count];
    if (shard.earliest() > now) continue;
    const std::lock_guard lock(shard);
    shard.sweep(now, 1);
  }
  return usage_.bytes() < before;
}

void Table::sweep_all(Micros now) {
  // Shards take turns, so that the pages they drop empty whole chunks and no lock is held for long.
  for (bool more = true; more;) {
    more = false;
    for (Shard& shard : shards_) {
      const std::lock_guard lock(shard);
      more = shard.sweep(now, 1) > 0 || more;
    }
  }
  while (small_heap::trim_once()) {
  }
}

void Table::forget_expiries() {
  for (Shard& shard : shards_) {
    const std::lock_guard lock(shard);
    shard.forget_expiries();
  }
}

}  // namespace weir::detail
