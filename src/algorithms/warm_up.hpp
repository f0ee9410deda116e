#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <numeric>

#include "weir/bounds.hpp"
#include "weir/detail/kernel.hpp"

namespace weir::detail {

/// Spaces permits from three times the steady interval down to it.
///
/// Time is in ticks as for the bucket, so the steady interval is p ticks, and W is `over`. Each permit adds p
/// to the warmth, up to W. A permit costs the area under a line that falls from three intervals at no warmth to
/// one at W/2, and is flat from there. With a = W − 2 × warmth and b = a − 2p, both held at zero or above, that
/// is p + (a² − b²) / 2W. Idle time past three intervals takes warmth away again, tick for tick.
///
/// For example, at 2/s over 4 s the first permit costs 0.5 + (16 − 9) / 8 = 1.375 s and the second 1.125 s.
class WarmUp {
 public:
  struct State {
    Micros next_free = 0;
    std::uint64_t warmth = 0;
  };

  static constexpr unsigned tick_bits = 27;

  WarmUp(std::int64_t count, Micros period, Micros over)
      : size_(count),
        ticks_per_micro_(std::max<std::int64_t>(count, 1) / std::gcd(std::max<std::int64_t>(count, 1), period)),
        interval_(period / std::gcd(std::max<std::int64_t>(count, 1), period)),
        flat_price_(static_cast<Micros>(divide_up(interval_, ticks_per_micro_))),
        grace_order_((std::bit_width(static_cast<std::uint64_t>(3 * flat_price_)) - 1) / 3),
        warm_(static_cast<std::uint64_t>(times(static_cast<std::int64_t>(ticks_per_micro_), over))),
        cold_price_(sloped_price(warm_, 1)) {}

  /// Whether the state fits its bits and the sums fit 128.
  [[nodiscard]] bool exact() const { return ticks_per_micro_ >> tick_bits == 0 && warm_ < never / 2; }
  [[nodiscard]] std::uint64_t ticks_per_micro() const { return ticks_per_micro_; }
  /// Idle time that cools nothing is below 8^(order + 1) microseconds.
  [[nodiscard]] std::uint64_t grace_order() const { return grace_order_; }
  [[nodiscard]] std::uint64_t warm() const { return warm_; }

  [[nodiscard]] Verdict plan(State state, Moment at, const Ask& ask) const {
    return {.wait = std::max<Micros>(state.next_free - at.now, 0) + times(ask.ahead, flat_price_)};
  }

  Micros commit(State& state, Moment at, std::int64_t cost) const {
    const Micros start = std::max(state.next_free, at.now);
    const std::uint64_t idle = times(start - state.next_free, static_cast<Micros>(ticks_per_micro_));
    const std::uint64_t warmth = state.warmth - std::min(state.warmth, idle - std::min(idle, grace()));
    state.next_free = std::min(start + price(warmth, cost), at.now + bounds::max_debt.count());
    state.warmth = std::min(warmth + times(cost, static_cast<Micros>(interval_)), warm_);
    return state.next_free;
  }

  /// Takes back the last steps, as far as they have not been waited out.
  void refund(State& state, Moment at, const Refund& refund) const {
    if (at.now >= refund.mark) return;
    if (state.warmth < warm_) {
      state.warmth = static_cast<std::uint64_t>(less_or_zero(state.warmth, product(refund.amount, interval_)));
    }
    state.next_free -= std::min({price(state.warmth, refund.amount), refund.mark - at.now, state.next_free});
  }

  [[nodiscard]] Standing standing(State state, Moment at) const {
    if (state.next_free <= at.now) return {.remaining = size_};
    return {.reset_after = state.next_free - at.now};
  }

 private:
  [[nodiscard]] std::uint64_t grace() const { return 3 * interval_; }
  /// Of `steps` permits in a row, each rounded up to a microsecond.
  [[nodiscard]] Micros price(std::uint64_t warmth, std::int64_t steps) const {
    if (warmth == 0 && steps == 1) return cold_price_;
    return 2 * warmth >= warm_ ? times(steps, flat_price_) : sloped_price(warm_ - 2 * warmth, steps);
  }
  [[nodiscard]] Micros sloped_price(std::uint64_t height, std::int64_t steps) const;

  std::int64_t size_;
  std::uint64_t ticks_per_micro_;
  std::uint64_t interval_;
  Micros flat_price_;
  std::uint64_t grace_order_;
  std::uint64_t warm_;
  Micros cold_price_;  ///< what an occasional caller always pays
};

}  // namespace weir::detail
