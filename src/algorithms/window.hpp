#pragma once

#include <algorithm>
#include <cstdint>

#include "algorithms/grid.hpp"
#include "weir/detail/kernel.hpp"

// Both kernels keep the end of their window and consult the calendar only to open the next, so a step of the
// wall clock does not move a window that is open.

namespace weir::detail {

/// A count in debt stops here, which is above any size.
inline constexpr std::int64_t max_window_count = (std::int64_t{1} << 42U) - 1;

/// At most `size` in each window.
struct FixedWindow {
  struct State {
    Micros end = 0;
    std::int64_t count = 0;
  };

  Grid grid;
  std::int64_t size = 0;
  bool from_first_request = false;

  [[nodiscard]] State current(State state, Moment at) const {
    if (at.now < state.end) [[likely]]
      return state;
    return {.end = from_first_request ? at.now + grid.period() : grid.end_of_window(at, state.end)};
  }

  [[nodiscard]] Verdict plan(State state, Moment at, const Ask& ask) const {
    const std::int64_t used = at.now < state.end ? std::min(state.count, size) : 0;
    const std::int64_t lacking = used + ask.ahead + ask.cost - size;
    if (lacking <= 0) return {};
    const std::int64_t further_windows = lacking <= size ? 0 : (lacking - 1) / size;
    return {.wait = current(state, at).end - at.now + times(further_windows, grid.period())};
  }

  Micros commit(State& state, Moment at, std::int64_t cost) const {
    state = current(state, at);
    state.count = std::min(state.count + cost, max_window_count);
    return state.end;
  }

  static void refund(State& state, Moment /*at*/, const Refund& refund) {
    if (refund.mark == state.end) state.count -= std::min(refund.amount, state.count);
  }

  [[nodiscard]] Standing standing(State state, Moment at) const {
    if (at.now >= state.end || state.count == 0) return {.remaining = size};
    return {.remaining = std::max<std::int64_t>(size - state.count, 0), .reset_after = state.end - at.now};
  }
};

/// Counts this window, plus the share of the one before that the last period still covers.
///
/// With `left` of this window to go, cost c passes when previous × left ≤ (size − current − c) × period.
/// For example, at 100/min with 100 in the minute before, 15 s into this one 75 still count and 25 pass.
struct SlidingCounter {
  struct State {
    Micros end = 0;
    std::int64_t current = 0;
    std::int64_t previous = 0;
  };

  Grid grid;
  std::int64_t size = 0;

  [[nodiscard]] State rolled(State state, Moment at) const {
    if (at.now < state.end) [[likely]]
      return state;
    return {.end = grid.end_of_window(at, state.end),
            .previous = at.now < state.end + grid.period() ? state.current : 0};
  }

  [[nodiscard]] Wide carried(State state, Moment at) const {
    return product(state.previous, std::min(state.end - at.now, grid.period()));
  }

  /// How long before the end of a window `previous` has faded to `room`.
  [[nodiscard]] Micros faded_before_end(std::int64_t previous, std::int64_t room) const {
    if (previous <= room) return grid.period();
    return static_cast<Micros>(divide(product(room, grid.period()), previous));
  }

  [[nodiscard]] Verdict plan(State stored, Moment at, const Ask& ask) const {
    const State state = rolled(stored, at);
    const std::int64_t wanted = ask.ahead + ask.cost;
    const Micros left = state.end - at.now;
    if (const std::int64_t room = size - state.current - wanted; room >= 0) {
      if (carried(state, at) <= product(room, grid.period())) return {};
      return {.wait = left - faded_before_end(state.previous, room)};
    }
    if (ask.ahead == 0) return {.wait = left + grid.period() - faded_before_end(state.current, size - wanted)};
    // Some of those ahead may go in this window, so only a lower bound is known.
    const std::int64_t lacking = std::min(state.current, size) + wanted - size;
    if (lacking > size) return {.wait = left + times((lacking - 1) / size, grid.period())};
    return {.wait = left + grid.period() - faded_before_end(state.current, size - lacking)};
  }

  Micros commit(State& state, Moment at, std::int64_t cost) const {
    state = rolled(state, at);
    state.current = std::min(state.current + cost, max_window_count);
    return state.end;
  }

  void refund(State& state, Moment /*at*/, const Refund& refund) const {
    if (refund.mark == state.end) state.current -= std::min(refund.amount, state.current);
    if (refund.mark == state.end - grid.period()) state.previous -= std::min(refund.amount, state.previous);
  }

  [[nodiscard]] Standing standing(State stored, Moment at) const {
    const State state = rolled(stored, at);
    const auto faded =
        state.previous == 0 ? 0 : static_cast<std::int64_t>(divide_up(carried(state, at), grid.period()));
    const Micros left = state.end - at.now;
    const Micros until_previous_fades = state.previous > 0 ? left : 0;
    return {.remaining = std::max<std::int64_t>(size - state.current - faded, 0),
            .reset_after = state.current > 0 ? left + grid.period() : until_previous_fades};
  }
};

}  // namespace weir::detail
