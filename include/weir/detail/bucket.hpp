#pragma once

#include <algorithm>
#include <cstdint>

#include "weir/bounds.hpp"
#include "weir/detail/kernel.hpp"

namespace weir::detail {

/// The token bucket and the leaky bucket.
///
/// At a rate of n permits in p microseconds, count in ticks of 1/n microsecond. A permit is then exactly p
/// ticks, and nothing is rounded. The whole state is the tick at which the bucket will be unused again, and
/// its level is how far ahead of now that lies.
///
/// For example, at 3/s (n = 3, p = 1,000,000) three permits at t = 0 give a state of 3,000,000. At 333,333 µs
/// the level is 2,000,001, one tick too high for a fourth, which passes at 333,334 µs.
struct Bucket {
  using State = Wide;
  /// Nearly every level and size is a narrow number of ticks. The same sums then take half the instructions.
  using Narrow = std::uint64_t;
  static constexpr bool is_narrow(Wide amount) {
    return (static_cast<Narrow>(amount >> 64U) | static_cast<Narrow>(amount) >> 62U) == 0;
  }

  std::uint64_t ticks_per_micro = 1;   ///< n
  std::uint64_t ticks_per_permit = 1;  ///< p
  std::int64_t size = 0;
  bool leaky = false;

  [[nodiscard]] Wide tick_at(Micros time) const { return product(time, ticks_per_micro); }
  template <class Ticks = Wide>
  [[nodiscard]] Ticks ticks(std::int64_t permits) const {
    return Ticks{static_cast<std::uint64_t>(permits)} * ticks_per_permit;
  }
  [[nodiscard]] Wide level(State state, Micros now) const { return less_or_zero(state, tick_at(now)); }
  template <class Ticks>
  [[nodiscard]] Micros time_to_drain(Ticks amount) const {
    return static_cast<Micros>(std::min<Ticks>(divide_up<Ticks>(amount, ticks_per_micro), never));
  }

  template <class Ticks>
  [[nodiscard]] bool fits(Ticks level, std::int64_t permits) const {
    return level + ticks<Ticks>(permits) <= ticks<Ticks>(size);
  }
  template <class Ticks>
  [[nodiscard]] Micros wait_at(Ticks level, std::int64_t permits) const {
    return fits(level, permits) ? 0 : time_to_drain(level + ticks<Ticks>(permits) - ticks<Ticks>(size));
  }

  template <class Ticks>
  [[nodiscard]] Standing standing_at(Ticks level) const {
    const auto room = less_or_zero<Ticks>(ticks<Ticks>(size), level);
    return {.remaining = static_cast<std::int64_t>(divide<Ticks>(room, ticks_per_permit)),
            .reset_after = time_to_drain(level)};
  }

  [[nodiscard]] Verdict plan(State state, Moment at, const Ask& ask) const {
    const Wide before = level(state, at.now);
    const Micros wait = wait_at(before, ask.ahead + ask.cost);
    if (leaky) {
      const Micros delay = time_to_drain(before + ticks(ask.ahead));
      if (delay > ask.max_delay) return {.wait = std::max(wait, delay - ask.max_delay), .delay = delay};
      return {.wait = wait, .delay = time_to_drain(before)};
    }
    if (!ask.borrow || ask.ahead > 0) return {.wait = wait};
    return {.wait = std::max<Micros>(wait - ask.max_delay, 0), .delay = wait};
  }

  /// plan() and commit() in one for a plain try, the hottest path of all. Raises `level` if it passes.
  template <class Ticks>
  [[gnu::always_inline]] bool take(Ticks& level, std::int64_t cost) const {
    if (!fits(level, cost)) return false;
    level += ticks<Ticks>(cost);
    return true;
  }
  [[nodiscard]] State state_at(Wide level, Micros now) const { return tick_at(now) + level; }

  Micros commit(State& state, Moment at, std::int64_t cost) const {
    state = state_at(std::min(level(state, at.now) + ticks(cost), tick_at(bounds::max_debt.count())), at.now);
    return at.now;
  }

  /// Gives back no more than the part of the charge that has not refilled since.
  void refund(State& state, Moment at, const Refund& refund) const {
    const Wide refilled = tick_at(std::max<Micros>(at.now - refund.mark, 0));
    state -= std::min({ticks(refund.amount), less_or_zero(ticks(refund.charged), refilled), level(state, at.now)});
  }

  [[nodiscard]] Standing standing(State state, Moment at) const { return standing_at(level(state, at.now)); }
  [[nodiscard]] Micros expiry(State state) const { return time_to_drain(state); }

  /// The state here that has as many permits in use at `time` as `state` has in `other`, rounded up to a tick.
  [[nodiscard]] State carried_from(const Bucket& other, State state, Micros time) const {
    const Wide used = other.level(state, time);
    const Wide deepest = tick_at(bounds::max_debt.count());
    const Wide whole = std::min(used / other.ticks_per_permit, deepest / ticks_per_permit);
    const Wide part = divide_up(used % other.ticks_per_permit * ticks_per_permit, other.ticks_per_permit);
    return state_at(std::min(whole * ticks_per_permit + part, deepest), time);
  }
};

}  // namespace weir::detail
