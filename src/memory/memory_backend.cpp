#include "memory/memory_backend.hpp"

#include <algorithm>

#include "memory/transaction.hpp"
#include "weir/error.hpp"

namespace weir {
namespace detail {

MemoryBackend::MemoryBackend(const MemoryOptions& options, const Hasher& hasher)
    : time_(options.clock), hasher_(hasher), table_(book_, options.max_keys, options.max_bytes) {}

std::vector<const Rule*> MemoryBackend::adopt(std::span<const RuleSpec> specs) {
  RuleBook::Adoption adoption = book_.adopt(specs, hasher_, time_);
  if (adoption.changed && table_.usage().keys() > 0) {
    table_.forget_expiries();
    note_change();
  }
  return std::move(adoption.rules);
}

MemoryStats MemoryBackend::stats() { return {table_.usage().keys(), table_.usage().bytes(), refused_full_}; }

void MemoryBackend::throw_full() {
  ++refused_full_;
  throw StoreFull("the store is full; raise max_keys or max_bytes");
}

void MemoryBackend::reset(std::span<const Claim> claims) {
  for (const Claim& claim : claims) {
    Transaction transaction(table_, time_);
    Transaction::Item& state = transaction.add(claim.key, form_of(claim.rule->kernel));
    Transaction::Item& word = transaction.add(reset_key(claim.key), Form::reset);
    Transaction::Item& pause = transaction.add(pause_key(claim), Form::pause);
    transaction.lock_shards();
    if (pause.present()) transaction.change(pause, [&] { pause.cell = {}; });
    if (state.present()) {
      const Micros counted_until = expiry_of(state.form, without_pinned(state.form, state.cell), book_);
      if (granted_.load(std::memory_order_relaxed)) {
        const auto until = std::max(word.cell.high, static_cast<std::uint64_t>(counted_until));
        transaction.change(word, [&] { word.cell = {++resets_, until}; });
      }
      transaction.change(state, [&] { reset_cell(state.form, state.cell); });
    }
    if (pause.present() || state.present()) note_change();
  }
}

void MemoryBackend::note_pause(std::size_t group, Micros until) {
  std::atomic<Micros>& latest = paused_until_.at(group);
  for (Micros seen = latest; seen < until && !latest.compare_exchange_weak(seen, until);) {
  }
}

void MemoryBackend::pause(std::span<const Claim> claims, Micros length) {
  const auto attempt = [&] {
    Transaction transaction(table_, time_);
    InlineList<std::size_t, bounds::max_limits> groups;
    for (const Claim& claim : claims) {
      if (claim.rule->spec.condition != 0) continue;  // a limit's overrides share its pause
      transaction.add(pause_key(claim), Form::pause);
      groups.push_back(pause_group(*claim.rule));
    }
    const Micros until = transaction.lock_shards().now + length;
    std::size_t missing = 0;
    for (std::size_t index = 0; index < groups.size(); ++index) missing += transaction[index].present() ? 0 : 1;
    if (!table_.usage().has_room(missing, 0)) return false;

    for (std::size_t index = 0; index < groups.size(); ++index) {
      Cell& cell = transaction[index].cell;
      transaction.change(transaction[index],
                         [&] { cell = {groups[index], std::max<std::uint64_t>(cell.high, until)}; });
      note_pause(groups[index], until);
    }
    note_change();
    return true;
  };
  if (!table_.with_room(time_, attempt)) throw_full();
}

Micros MemoryBackend::paused_until(const Claim& claim) {
  std::atomic<Micros>& group = paused_until_[pause_group(*claim.rule)];
  if (Micros latest = group; latest <= time_.now() && group.compare_exchange_strong(latest, 0)) return 0;
  const Fingerprint key = pause_key(claim);
  const std::lock_guard lock(table_.shard_for(key));  // pauses change only under it
  const Slot* slot = table_.find(key).slot;
  return slot == nullptr ? 0 : static_cast<Micros>(slot->cell().high);
}

}  // namespace detail

MemoryStore::MemoryStore(const MemoryOptions& options) : Store(std::make_shared<detail::MemoryBackend>(options)) {}

detail::MemoryBackend& MemoryStore::memory() const { return static_cast<detail::MemoryBackend&>(backend()); }
bool MemoryStore::changed() const { return memory().changed(); }
void MemoryStore::sweep() const { memory().table().sweep_all(memory().timeline().now()); }
MemoryStats MemoryStore::stats() const { return memory().stats(); }

}  // namespace weir
