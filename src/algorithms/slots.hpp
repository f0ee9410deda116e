#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>

#include "algorithms/ring.hpp"
#include "weir/detail/kernel.hpp"

namespace weir::detail {

/// Concurrency: at most `size` slots held at once.
///
/// A slot that a live object holds is only counted. A leased one is filed under the time its lease ends: each
/// entry says how many end then, and the ring's note how many there are in all. Its holder remembers that time,
/// so slots need no names.
struct Slots {
  struct State {
    Ring leases;
    std::int64_t pinned = 0;
  };

  std::int64_t size = 0;

  /// A refusal's wait is until the next lease ends. A release may come sooner.
  [[nodiscard]] Verdict plan(State state, Moment at, const Ask& ask) const {
    if (held(state, at.now) + ask.ahead < size) return {};
    return {.wait = until_next_lease_ends(state.leases, at.now)};
  }

  [[nodiscard]] Standing standing(State state, Moment at) const {
    return {.remaining = std::max<std::int64_t>(size - held(state, at.now), 0)};
  }

  [[nodiscard]] static std::size_t growth(State state, Moment at) {
    const Ring& leases = state.leases;
    return !leases.full() || (!leases.empty() && leases[0].time <= at.now) ? 0 : leases.bytes_to_grow();
  }

  /// An `end` of `never` pins the slot.
  static void take(State& state, Moment at, Micros end) {
    if (!state.leases.empty()) tidy(state.leases, at.now);
    if (end == never) {
      ++state.pinned;
    } else {
      lease(state.leases, end);
    }
  }

  /// False if the lease has ended.
  static bool give_back(State& state, Moment at, Micros end);

  [[nodiscard]] static Micros expiry(State state) {
    if (state.pinned > 0) return never;
    return state.leases.empty() ? 0 : state.leases.back().time;
  }

  [[nodiscard]] static std::int64_t held(State state, Micros now) {
    return state.pinned + (state.leases.empty() ? 0 : leased(state.leases, now));
  }

 private:
  static std::int64_t leased(Ring leases, Micros now);
  static Micros until_next_lease_ends(Ring leases, Micros now);
  static void lease(Ring& leases, Micros end);
  static void tidy(Ring& leases, Micros now);
};

}  // namespace weir::detail
