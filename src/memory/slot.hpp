#pragma once

#include <atomic>
#include <cstdint>

#include "engine/fingerprint.hpp"
#include "system/spin.hpp"

namespace weir::detail {

/// What a slot's cell holds. These numbers are in snapshots.
enum class Form : std::uint8_t {
  empty = 0,
  bucket = 1,
  fixed_window = 2,
  sliding_counter = 3,
  warm_up = 4,
  sliding_log = 5,
  slots = 6,
  ticket = 7,
  memo = 8,
  pause = 9,
  reset = 10
};

/// One key's state. See cell.hpp for the layouts.
struct Cell {
  std::uint64_t low = 0;
  std::uint64_t high = 0;
};

/// A slot's first word: 32 bits of the key, a version, the form and a lock bit.
struct Stamp {
  static constexpr std::uint64_t lock_bit = 1;
  static constexpr unsigned form_shift = 1;
  static constexpr unsigned version_shift = 5;
  static constexpr std::uint64_t form_mask = 15U << form_shift;
  static constexpr std::uint64_t key_mask = ~std::uint64_t{0} << 32U;

  std::uint64_t bits = 0;

  [[nodiscard]] bool locked() const { return (bits & lock_bit) != 0; }
  [[nodiscard]] Form form() const { return static_cast<Form>((bits & form_mask) >> form_shift); }
  [[nodiscard]] bool empty() const { return (bits & form_mask) == 0; }
  [[nodiscard]] std::uint32_t key_high() const { return static_cast<std::uint32_t>(bits >> 32U); }

  [[nodiscard]] Stamp next() const {
    return {(bits & key_mask) | static_cast<std::uint32_t>(bits + (1U << version_shift))};
  }
  [[nodiscard]] Stamp holding(std::uint32_t high, Form held) const {
    const std::uint64_t version = bits & ~(key_mask | form_mask);
    return {std::uint64_t{high} << 32U | version | static_cast<std::uint64_t>(held) << form_shift};
  }
};

/// A key and its state in half a cache line, with a sequence lock of its own.
///
/// A reader takes the stamp, reads the rest and checks that the stamp is unchanged, so a refusal writes nothing.
/// A writer locks by swapping the stamp that it saw, which proves in one step that what it read is current.
class alignas(32) Slot {
 public:
  [[nodiscard]] Stamp stamp() const { return {stamp_.load(std::memory_order_acquire)}; }
  [[nodiscard]] std::uint64_t key_low() const { return key_low_.load(std::memory_order_acquire); }
  [[nodiscard]] Cell cell() const {
    return {low_.load(std::memory_order_acquire), high_.load(std::memory_order_acquire)};
  }
  [[nodiscard]] bool unchanged_since(Stamp seen) const { return stamp().bits == seen.bits; }

  bool try_lock(Stamp seen) {
    std::uint64_t expected = seen.bits;
    return !seen.locked() && stamp_.compare_exchange_strong(expected, expected | Stamp::lock_bit);
  }
  Stamp lock() {
    for (Backoff backoff;; backoff.wait()) {
      if (const Stamp seen = stamp(); try_lock(seen)) return seen;
    }
  }

  // With the slot locked, or empty and its shard locked:

  void unlock(Stamp stamp) { stamp_.store(stamp.bits, std::memory_order_release); }
  void write_and_unlock(Stamp seen, Cell cell) {
    write(cell);
    unlock(seen.next());
  }
  void write(Cell cell) {
    low_.store(cell.low, std::memory_order_release);
    high_.store(cell.high, std::memory_order_release);
  }
  void write_key(std::uint64_t low) { key_low_.store(low, std::memory_order_release); }

 private:
  std::atomic<std::uint64_t> stamp_;
  std::atomic<std::uint64_t> key_low_;
  std::atomic<std::uint64_t> low_;
  std::atomic<std::uint64_t> high_;
};

/// A copy of what a slot holds.
struct Entry {
  Fingerprint key;
  Form form = Form::empty;
  Cell cell;
};

}  // namespace weir::detail
