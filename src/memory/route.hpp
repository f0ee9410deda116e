#pragma once

#include <atomic>
#include <bit>
#include <cstddef>
#include <cstdint>

#include "memory/page_pool.hpp"
#include "memory/slot.hpp"

// A key's way to its slot. From the top of `low`, four bits choose the shard and the next few a range in that
// shard's directory, which names a page. The bottom bits say where in the page to start probing.

namespace weir::detail {

inline constexpr unsigned shard_bits = 4;
inline constexpr std::size_t shard_count = std::size_t{1} << shard_bits;

inline std::size_t shard_of(std::uint64_t low) { return low >> (64 - shard_bits); }
inline std::size_t range_of(std::uint64_t low, unsigned depth) { return low << shard_bits >> (64 - depth); }
/// Even, so that the first two probes share a cache line.
inline std::size_t home_of(std::uint64_t low) { return low & (Page::size - 2); }
inline std::size_t after(std::size_t place) { return (place + 1) % Page::size; }

/// A shard's directory as lock-free readers see it: its address and depth in one word.
class Route {
 public:
  using Directory = std::atomic<Page*>;

  void set(const Directory* directory, unsigned depth) {
    word_.store(std::bit_cast<std::uint64_t>(directory) << 8U | (64 - depth), std::memory_order_release);
  }

  [[nodiscard]] bool deeper_than(unsigned depth) const {
    return static_cast<std::uint8_t>(word_.load(std::memory_order_relaxed)) < 64 - depth;
  }

  [[nodiscard]] Page& page_for(std::uint64_t low) const {
    const std::uint64_t word = word_.load(std::memory_order_acquire);
    const std::size_t range = range_of(low, 64 - (word & 63U));
    return *std::bit_cast<const Directory*>(word >> 8U)[range].load(std::memory_order_acquire);
  }

 private:
  std::atomic<std::uint64_t> word_{0};
};

/// Starts loading some of the cache lines that a probe for `key` reads, counted from the first.
[[gnu::always_inline]] inline void prefetch_probes(const Page& page, Fingerprint key, std::size_t from,
                                                   std::size_t to) {
  for (std::size_t line = from; line < to; ++line)
    __builtin_prefetch(&page.slots[(home_of(key.low) + 2 * line) % Page::size]);
}

struct Found {
  Slot* slot = nullptr;
  Stamp stamp;

  /// Whether all that has been read of the slot since it was found is whole and current.
  [[nodiscard]] bool settled() const { return !stamp.locked() && slot->unchanged_since(stamp); }
};

[[gnu::always_inline]] inline Found check(Slot& slot, Fingerprint key) {
  const Stamp stamp = slot.stamp();
  if (stamp.key_high() == key.high && !stamp.empty() && slot.key_low() == key.low) [[likely]]
    return {&slot, stamp};
  return {nullptr, stamp};
}

/// Without the shard's lock this can miss a key that is being moved, but a hit is the key's one true slot for as
/// long as the stamp stands.
[[gnu::always_inline]] inline Found find_in(Page& page, Fingerprint key) {
  std::size_t place = home_of(key.low);
  for (std::size_t probes = 0; probes < Page::size; ++probes, place = after(place)) {
    const Found found = check(page.slots[place], key);
    if (found.slot != nullptr) [[likely]]
      return found;
    if (found.stamp.empty()) break;
  }
  return {};
}

/// Picks without a branch, which would often guess wrong.
[[gnu::always_inline]] inline Slot& likelier(Slot& slot, Slot& otherwise, Fingerprint key) {
  return *(__builtin_expect_with_probability(slot.key_low() == key.low, 1, 0.5) != 0 ? &slot : &otherwise);
}

/// Looks only in the first cache line, where nearly all of a small table's keys are.
[[gnu::always_inline]] inline Found find_at_home(Page& page, Fingerprint key) {
  Slot* const home = &page.slots[home_of(key.low)];
  return check(likelier(home[1], home[0], key), key);
}

/// Looks only in the first two, where nine keys in ten are in the fullest table.
[[gnu::always_inline]] inline Found find_near_home(Page& page, Fingerprint key) {
  Slot* const home = &page.slots[home_of(key.low)];
  Slot* const next = &page.slots[home_of(key.low + 2)];
  return check(likelier(next[1], likelier(next[0], likelier(home[1], home[0], key), key), key), key);
}

}  // namespace weir::detail
