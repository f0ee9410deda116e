#pragma once

#include <cstdint>
#include <type_traits>

#include "engine/backend.hpp"
#include "memory/cell.hpp"
#include "memory/route.hpp"
#include "system/timeline.hpp"
#include "weir/detail/quick_answer.hpp"
#include "weir/permit.hpp"

// The usual try on one limit: the key is there, nobody waits and nothing has to grow. Each of these gives up,
// changing nothing, if the slot has changed since it was found. `at` must have been read after that, so that it
// is not behind the last write.

namespace weir::detail {

/// For a bucket whose size is narrow.
[[gnu::always_inline]] inline QuickAnswer try_bucket(const Bucket& bucket, Found found, Micros now,
                                                     std::int64_t cost) {
  const Wide before = bucket.level(unpack(bucket, found.slot->cell()), now);
  if (!Bucket::is_narrow(before)) [[unlikely]]
    return QuickAnswer::undecided;
  auto level = static_cast<Bucket::Narrow>(before);
  if (!bucket.take(level, cost)) return found.settled() ? quick_answer(false, level) : QuickAnswer::undecided;
  const Cell cell = pack(bucket, bucket.state_at(level, now), 0);
  if (!found.slot->try_lock(found.stamp)) [[unlikely]]
    return QuickAnswer::undecided;
  found.slot->write_and_unlock(found.stamp, cell);
  return quick_answer(true, level);
}

enum class Quick : std::uint8_t { decided, contended, unusual };

/// `place` is told if a ring shrinks.
template <class Chosen, class Place>
[[gnu::always_inline]] inline void commit_to(const Chosen& kernel, typename Chosen::State& state, Moment at,
                                             std::int64_t cost, Place& place) {
  if constexpr (std::is_same_v<Chosen, Slots>) {
    Slots::take(state, at, never);
  } else if constexpr (is_boxed_kernel<Chosen>) {
    const std::size_t before = state.bytes();
    kernel.commit(state, at, cost);
    place.resized(before, state.bytes());
  } else {
    kernel.commit(state, at, cost);
  }
}

/// For any kernel.
template <Action Wanted, class Chosen, class Place>
[[gnu::always_inline]] inline Quick try_kernel(const Chosen& kernel, Found found, Moment at, std::int64_t cost,
                                               Ruling& ruling, Place& place) {
  constexpr bool is_slots = std::is_same_v<Chosen, Slots>;
  constexpr bool boxed = is_boxed_kernel<Chosen>;
  Slot& slot = *found.slot;
  const Cell cell = slot.cell();
  const bool held = boxed ? slot.try_lock(found.stamp) : found.settled();
  if (!held) return Quick::contended;

  auto state = unpack(kernel, cell);
  const Micros wait = Wanted == Action::charge ? 0 : kernel.plan(state, at, {.cost = cost}).wait;
  const bool charging = wait == 0 && Wanted != Action::peek;
  if constexpr (boxed && !is_slots) {
    if (wait == 0 && kernel.growth(state, at) > 0) {
      slot.unlock(found.stamp);
      return Quick::unusual;
    }
  }
  if (wait > 0) {
    ruling.reason = is_slots ? Reason::busy : Reason::rate;
    ruling.retry_after = Duration{is_slots ? 0 : wait};
  } else if (charging) {
    commit_to(kernel, state, at, cost, place);
    if (!boxed && !slot.try_lock(found.stamp)) return Quick::contended;
  }

  const Standing standing = kernel.standing(state, at);
  if (charging) {
    slot.write_and_unlock(found.stamp, pack(kernel, state, 0));
  } else if (boxed) {
    slot.unlock(found.stamp);
  }
  ruling.remaining = standing.remaining;
  ruling.reset_after = Duration{standing.reset_after};
  if constexpr (std::is_same_v<Chosen, Bucket>) ruling.paced = kernel.leaky && wait == 0;
  return Quick::decided;
}

/// Gives back a slot that a permit held. The slot must be locked.
inline void unpin_and_unlock(Found found) {
  Slots::State state = unpack(Slots{}, found.slot->cell());
  Slots::give_back(state, {}, never);
  found.slot->write_and_unlock(found.stamp, pack(Slots{}, state, 0));
}

}  // namespace weir::detail
