// Counting the slots in use. A key does not say whose it is, so each shard keeps a register of its keys that hold
// slots. The counts are then read from the keys themselves, and so follow every lease, renewal and reset.

#include <map>
#include <mutex>
#include <string_view>
#include <thread>

#include "memory/cell.hpp"
#include "memory/memory_backend.hpp"
#include "weir/metrics.hpp"

namespace weir::detail {

void Shard::register_slots(Fingerprint key, std::uint32_t rule) {
  if (slot_keys_.add(key, rule)) context_->usage.resize_box(0, bytes_to_register);
}

void Shard::unregister_slots(Fingerprint key) {
  if (slot_keys_.remove(key)) context_->usage.resize_box(bytes_to_register, 0);
}

void Shard::count_slots(const Timeline& time, std::map<std::uint32_t, std::int64_t>& by_rule) {
  for (std::optional from = Fingerprint{}; from; std::this_thread::yield()) {
    const std::lock_guard locked(*this);
    const Micros now = time.now();
    const SlotRegister::Run run = slot_keys_.run_from(*from);
    for (const auto& [key, rule] : run.entries) prefetch_probes(*sheet_for(key.low).page, key, 0, 2);
    for (const auto& [key, rule] : run.entries) {
      Slot& slot = *find_in(*sheet_for(key.low).page, key).slot;
      const Stamp stamp = slot.lock();
      const std::int64_t held = Slots::held(unpack(Slots{}, slot.cell()), now);
      slot.unlock(stamp);
      if (held > 0) by_rule[rule] += held;
    }
    from = run.next;
  }
}

StoreStats MemoryBackend::census() {
  std::map<std::uint32_t, std::int64_t> by_rule;
  for (std::size_t index = 0; index < shard_count; ++index) table_.shard(index).count_slots(time_, by_rule);
  std::map<std::pair<std::string_view, std::string_view>, std::int64_t> by_name;
  for (const auto& [rule, held] : by_rule) by_name[{book_[rule].spec.policy, book_[rule].spec.limit}] += held;

  StoreStats all{stats()};
  for (const auto& [names, held] : by_name) {
    all.slots.push_back({std::string(names.first), std::string(names.second), held});
  }
  return all;
}

}  // namespace weir::detail
