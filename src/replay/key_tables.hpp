#pragma once

// Figures for each key, in bounded memory. Keys are known by a hash that is the same on every run, so that
// estimates are too.

#include <bit>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "replay/summary.hpp"
#include "weir/request.hpp"

namespace weir::replay {

/// Never 0.
using KeyHash = std::uint64_t;

KeyHash hash_of_key(std::string_view text, KeyHash seed = 0);
/// Of the values of `names`, or 0 if none of them is there.
KeyHash hash_of_key(std::span<const std::string> names, const Attributes& attrs);
/// Those values for people, cut short if they are long.
std::string text_of_key(std::span<const std::string> names, const Attributes& attrs);

/// A random odd number, so that no log can be written whose keys crowd one part of a table.
std::uint64_t scattering_factor();

template <class Value>
class KeyTable {
 public:
  Value& operator[](KeyHash key) {
    Slot* slot = &slots_[place_of(key)];
    if (slot->key == 0) [[unlikely]] {
      if (2 * size_ >= slots_.size()) rebuild(2 * slots_.size(), [](KeyHash, const Value&) { return true; });
      slot = &slots_[place_of(key)];
      slot->key = key;
      ++size_;
    }
    return slot->value;
  }
  [[nodiscard]] const Value* find(KeyHash key) const {
    const Slot& slot = slots_[place_of(key)];
    return slot.key == 0 ? nullptr : &slot.value;
  }
  void prefetch(KeyHash key) const { __builtin_prefetch(&slots_[(key * factor_) >> shift_]); }
  [[nodiscard]] std::size_t size() const { return size_; }

  void keep_if(auto wanted) { rebuild(slots_.size(), wanted); }
  /// In no fixed order.
  void for_each(auto visit) const {
    for (const Slot& slot : slots_) {
      if (slot.key != 0) visit(slot.key, slot.value);
    }
  }

 private:
  struct Slot {
    KeyHash key = 0;
    Value value{};
  };

  [[nodiscard]] std::size_t place_of(KeyHash key) const {
    std::size_t place = (key * factor_) >> shift_;
    while (slots_[place].key != key && slots_[place].key != 0) place = (place + 1) & (SIZE_MAX >> shift_);
    return place;
  }

  [[gnu::noinline]] void rebuild(std::size_t slot_count, auto wanted) {
    std::vector<Slot> old = std::exchange(slots_, std::vector<Slot>(slot_count));
    shift_ = std::countl_zero(slot_count - 1);
    size_ = 0;
    for (Slot& slot : old) {
      if (slot.key == 0 || !wanted(slot.key, slot.value)) continue;
      slots_[place_of(slot.key)] = std::move(slot);
      ++size_;
    }
  }

  std::vector<Slot> slots_{4};
  int shift_ = 62;
  std::size_t size_ = 0;
  std::uint64_t factor_ = scattering_factor();
};

/// Follows every key while they are few, and then a random half, quarter and so on. What it has of a key is exact.
template <class Value>
class KeySample {
 public:
  static constexpr std::size_t max_keys = 65'000;

  /// Null for a key that is not followed.
  Value* follow(KeyHash key) {
    while (table_.size() > max_keys) halve();
    return (key & mask_) == 0 ? &table_[key] : nullptr;
  }

  [[nodiscard]] const KeyTable<Value>& followed() const { return table_; }
  [[nodiscard]] bool exact() const { return mask_ == 0; }
  /// Of all the keys that it has met; within about 1% if not exact.
  [[nodiscard]] std::int64_t count() const { return static_cast<std::int64_t>(table_.size() * (mask_ + 1)); }

 private:
  [[gnu::noinline]] void halve() {
    mask_ = (2 * mask_) + 1;
    table_.keep_if([&](KeyHash kept, const Value& /*value*/) { return (kept & mask_) == 0; });
  }

  KeyTable<Value> table_;
  KeyHash mask_ = 0;
};

/// Counts requests by key, to tell which had most. When it is full, the half with fewest make room.
class TopKeys {
 public:
  static constexpr std::size_t max_keys = 16'000;
  static constexpr std::size_t listed_keys = 20;

  /// `text` is called for a key that is new.
  void add(KeyHash key, auto text) {
    if (table_.size() > max_keys) drop_fewest();
    Entry& entry = table_[key];
    if (entry.count++ > 0) return;
    entry.missed = most_dropped_;
    entry.text = text();
    distinct_.follow(key);
  }

  /// `requests`, if given, has how many each key made in all.
  [[nodiscard]] Affected summary(const KeySample<std::int64_t>* requests = nullptr) const;

 private:
  struct Entry {
    std::int64_t count = 0;
    std::int64_t missed = 0;  ///< the most that it may have had when it was last dropped
    std::string text{};
  };

  void drop_fewest();

  KeyTable<Entry> table_;
  std::int64_t most_dropped_ = 0;
  KeySample<char> distinct_;
};

}  // namespace weir::replay
