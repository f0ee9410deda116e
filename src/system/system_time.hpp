#pragma once

#include <cstdint>

#include "weir/detail/kernel.hpp"

namespace weir::detail {

/// A reading of the system clock, from which this thread reckons the next quarter of a millisecond by the
/// CPU's counter. That costs less than half of clock_gettime, and lags it by under a microsecond.
struct Anchor {
  static constexpr unsigned fraction_bits = 40;

  std::uint64_t counter = 0;
  std::uint64_t span = 0;      ///< counter ticks for which it holds; zero where the counter is not trusted
  std::uint64_t scale = 0;     ///< microseconds per tick, in fixed point
  std::uint64_t fraction = 0;  ///< of a microsecond, in fixed point
  Moment moment;
};

inline constinit thread_local Anchor thread_anchor{};

Moment read_system_clock() noexcept;

/// Time since the epoch as it stood at the first call, plus real time since, suspends included.
[[gnu::always_inline]] inline Moment system_moment() noexcept {
#ifdef __x86_64__
  const Anchor& anchor = thread_anchor;
  const std::uint64_t elapsed = __builtin_ia32_rdtsc() - anchor.counter;
  if (elapsed < anchor.span) [[likely]] {
    const auto micros = static_cast<Micros>((elapsed * anchor.scale + anchor.fraction) >> Anchor::fraction_bits);
    return {anchor.moment.now + micros, anchor.moment.skew};
  }
#endif
  return read_system_clock();
}

}  // namespace weir::detail
