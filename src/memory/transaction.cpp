#include "memory/transaction.hpp"

#include <bit>

namespace weir::detail {

Moment Transaction::lock_shards() {
  for (const Item& item : items_) shards_ |= 1U << shard_of(item.key.low);
  for (std::uint32_t left = shards_; left != 0; left &= left - 1) table_.shard(std::countr_zero(left)).lock();
  for (const Item& item : items_) {
    // Only a new key may need memory, so one that is there can be decided and released when there is none.
    if (table_.find(item.key).slot == nullptr) table_.shard_for(item.key).make_room(item.key, time_);
  }
  for (Item& item : items_) {
    Slot* slot = table_.find(item.key).slot;
    item.found = {slot, slot == nullptr ? Stamp{} : slot->lock()};
    item.cell = slot == nullptr ? Cell{} : slot->cell();
  }
  const Moment at = time_.read();
  now_ = at.now;
  return at;
}

void Transaction::finish_under_shards() {
  InlineList<Fingerprint, 2 * bounds::max_limits + 1> expired;
  for (const Item& item : items_) {
    if (!item.changed) continue;
    Shard& shard = table_.shard_for(item.key);
    const Micros expiry = expiry_of(item.form, item.cell, table_.book());

    if (item.present()) {
      shard.note_expiry(item.key, expiry);
    } else {
      shard.insert({item.key, item.form, item.cell}, expiry);
    }
    if (expiry <= now_) expired.push_back(item.key);
  }
  unlock_slots();
  for (const Fingerprint key : expired) table_.shard_for(key).erase_if_expired(key, now_);
  for (std::uint32_t left = shards_; left != 0; left &= left - 1) table_.shard(std::countr_zero(left)).unlock();
}

}  // namespace weir::detail
