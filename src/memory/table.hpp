#pragma once

#include <array>
#include <atomic>
#include <cstddef>

#include "memory/route.hpp"
#include "memory/shard.hpp"
#include "memory/usage.hpp"

namespace weir::detail {

/// Keys and their cells. Finding and changing a key that is there takes only its slot; see Transaction for the
/// rest.
class Table {
 public:
  Table(const RuleBook& book, std::size_t max_keys, std::size_t max_bytes);
  Table(const Table&) = delete;
  Table& operator=(const Table&) = delete;
  ~Table();

  [[nodiscard]] Page& page_for(Fingerprint key) const { return routes_[shard_of(key.low)].page_for(key.low); }
  [[nodiscard, gnu::always_inline]] Found find(Fingerprint key) const {
    Page& page = page_for(key);
    const Found found = outgrows_cache() ? find_near_home(page, key) : find_at_home(page, key);
    if (found.slot != nullptr) [[likely]]
      return found;
    return find_in(page, key);
  }

  /// Whether the table is large enough for a lookup to wait for memory.
  [[nodiscard]] bool outgrows_cache() const { return routes_[0].deeper_than(4); }

  Shard& shard(std::size_t index) { return shards_[index]; }
  Shard& shard_for(Fingerprint key) { return shards_[shard_of(key.low)]; }
  /// For a clock that runs much faster than real time: keys go only when their page is full and the table holds
  /// `least_bytes`, and not until `grace` after they have expired. Call it before any other use.
  void sweep_lazily(Micros grace, std::size_t least_bytes) {
    context_.unswept_bytes = least_bytes;
    context_.grace = grace;
    next_tidy_ = never;
  }
  Usage& usage() { return usage_; }
  [[nodiscard]] const RuleBook& book() const { return context_.book; }

  // None of these may be called with a slot or a shard locked.

  /// Every call does this, and about one a millisecond then sweeps a few pages.
  void tidy(Micros now) {
    if (now >= next_tidy_.load(std::memory_order_relaxed)) [[unlikely]]
      sweep_a_little(now);
  }
  /// Calls `attempt` until it finds room, and looks for expired keys in between. False if that is not enough.
  template <class Attempt>
  bool with_room(const Timeline& time, Attempt attempt) {
    try {
      for (std::size_t pages_left = 48; !attempt();) {
        if (!reclaim(time.now(), pages_left)) return false;
      }
      return true;
    } catch (const std::bad_alloc&) {
      return false;  // the system's cap is lower than the store's
    }
  }
  void sweep_all(Micros now);
  /// For when new rules may have made keys expire sooner.
  void forget_expiries();

 private:
  void sweep_a_little(Micros now);
  /// True if it freed anything.
  bool reclaim(Micros now, std::size_t& pages_left);
  std::size_t next_shard() { return turn_.fetch_add(1, std::memory_order_relaxed) % shard_count; }

  std::array<Route, shard_count> routes_;
  std::atomic<Micros> next_tidy_{0};
  alignas(64) Usage usage_;
  std::atomic<std::size_t> turn_{0};
  PagePool pool_;
  Shard::Context context_;
  std::array<Shard, shard_count> shards_;
};

}  // namespace weir::detail
