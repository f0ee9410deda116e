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
  shard.heed_unpinned();
  if (const std::unique_lock lock(shard, std::try_to_lock); lock) {
    shard.sweep(now - context_.grace, std::min(missed + 1, most_pages_a_call));
  }
  small_heap::trim_once();
}

bool Table::reclaim(Micros now, std::size_t& pages_left) {
  const std::size_t before = usage_.bytes();
  std::size_t turn = next_shard();
  for (std::size_t passed_over = 0; pages_left > 0 && passed_over < shard_count; ++turn) {
    Shard& shard = shards_[turn % shard_count];
    shard.heed_unpinned();
    ++passed_over;
    if (shard.earliest() > now) continue;
    const std::lock_guard lock(shard);
    shard.sweep(now, 1);
    --pages_left;
    passed_over = 0;
    if (usage_.bytes() < before) return true;
  }
  return false;
}

void Table::sweep_all(Micros now) {
  std::size_t most_pages = 0;
  for (Shard& shard : shards_) {
    shard.heed_unpinned();
    const std::lock_guard lock(shard);
    most_pages = std::max(most_pages, shard.pages());
  }
  // Shards take turns, so that the pages they drop empty whole chunks and no lock is held for long. Each page is
  // swept once and dropped once, which bounds the work whatever the traffic.
  bool more = true;
  for (std::size_t round = 0; more && round < 2 * most_pages; ++round) {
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
