#pragma once

#include <cstddef>
#include <cstdint>

#include "memory/cell.hpp"
#include "memory/table.hpp"
#include "system/timeline.hpp"
#include "weir/bounds.hpp"
#include "weir/detail/inline_list.hpp"

namespace weir::detail {

/// Locks several keys at once, present or not, and writes back the changed cells when it ends.
///
/// It first tries the slots alone, never waiting. If a key is missing or busy it takes the keys' shards in
/// order, and may then wait for each slot: nobody else who holds one of them waits.
class Transaction {
 public:
  struct Item {
    Fingerprint key;
    Form form;
    bool changed;
    Found found;  ///< null if the key is not in the table, and then the cell is zero
    Cell cell;

    [[nodiscard]] bool present() const { return found.slot != nullptr; }
  };

  Transaction(Table& table, const Timeline& time) : table_(table), time_(time) {}
  Transaction(const Transaction&) = delete;
  Transaction& operator=(const Transaction&) = delete;
  ~Transaction() {
    if (shards_ == 0) {
      unlock_slots();
    } else {
      finish_under_shards();
    }
  }

  /// `form` is what the key would hold if it were added. Keys must differ.
  Item& add(Fingerprint key, Form form) {
    prefetch_probes(table_.page_for(key), key, 0, 2);
    return items_.emplace_back(key, form, false, Found{}, Cell{});
  }
  Item& operator[](std::size_t index) { return items_[index]; }

  /// Both read the time once the keys are held, so it is never behind what an earlier holder wrote.
  Moment lock() { return try_lock_slots() ? time_.read() : lock_shards(); }
  /// Use this if a change may bring an expiry forward: an expired key is then removed at once.
  Moment lock_shards();

  /// Runs `change` on the item's cell, and counts any memory that it gains or loses.
  template <class Change>
  void change(Item& item, Change change) {
    item.changed = true;
    const std::size_t before = is_boxed(item.form) ? boxed_bytes(item.form, item.cell) : 0;
    change();
    if (is_boxed(item.form)) table_.usage().resize_box(before, boxed_bytes(item.form, item.cell));
  }

 private:
  bool try_lock_slots() {
    for (Item& item : items_) {
      const Found found = table_.find(item.key);
      if (found.slot == nullptr || !found.slot->try_lock(found.stamp)) [[unlikely]] {
        unlock_slots();
        return false;
      }
      item.found = found;
      item.cell = found.slot->cell();
    }
    return true;
  }

  void unlock_slots() {
    for (Item& item : items_) {
      if (!item.present()) continue;
      if (item.changed) {
        item.found.slot->write_and_unlock(item.found.stamp, item.cell);
      } else {
        item.found.slot->unlock(item.found.stamp);
      }
      item.found.slot = nullptr;
    }
  }

  void finish_under_shards();

  Table& table_;
  const Timeline& time_;
  std::uint32_t shards_ = 0;  ///< a bit for each that is locked
  Micros now_ = 0;
  InlineList<Item, 2 * bounds::max_limits + 1> items_;
};

}  // namespace weir::detail
