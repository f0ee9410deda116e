#pragma once

#include <algorithm>
#include <cstdint>
#include <type_traits>

// The words that all algorithms share. A kernel has no clock, lock or I/O: it is a read-only plan() and a
// commit() over plain state. A state of all zeros is an unused one. commit() returns the mark by which a
// refund finds the charge again.

namespace weir::detail {

using Micros = std::int64_t;
__extension__ using Wide = unsigned __int128;

/// Later than any real time, and safe to add to one.
inline constexpr Micros never = Micros{1} << 61U;

struct Moment {
  Micros now = 0;   ///< does not follow steps of the wall clock
  Micros skew = 0;  ///< wall clock minus `now`, in whole milliseconds
};

struct Ask {
  std::int64_t cost = 1;
  std::int64_t ahead = 0;  ///< what earlier waiters need, which must be left for them
  Micros max_delay = 0;    ///< how long the caller will sit in a leaky bucket's queue
  bool borrow = false;     ///< a token bucket may go into debt, by at most `max_delay`
};

struct Verdict {
  Micros wait = 0;  ///< zero if it passes
  Micros delay = 0;
};

struct Standing {
  std::int64_t remaining = 0;
  Micros reset_after = 0;
};

struct Refund {
  std::int64_t charged = 0;
  std::int64_t amount = 0;
  Micros mark = 0;
};

/// Of two numbers that are not negative.
template <class A, class B>
constexpr Wide product(A left, B right) {
  return static_cast<Wide>(static_cast<std::uint64_t>(left)) * static_cast<std::uint64_t>(right);
}

/// `count` times `length`, or `never` if that is later.
constexpr Micros times(std::int64_t count, Micros length) {
  Micros result = 0;
  return __builtin_mul_overflow(count, length, &result) ? never : std::min(result, never);
}

// These work in 128 bits, unless they are told that fewer will do.

template <class Number = Wide>
constexpr Number less_or_zero(std::type_identity_t<Number> from, std::type_identity_t<Number> amount) {
  return from > amount ? from - amount : 0;
}

/// Most rates divide their period, and most other quotients need only the CPU's own division.
template <class Number = Wide>
constexpr Number divide(std::type_identity_t<Number> dividend, std::uint64_t divisor) {
  if (divisor <= 1) return dividend;  // with ==, the compiler sees that it could just as well divide
  return Wide{dividend} >> 64U == 0 ? static_cast<std::uint64_t>(dividend) / divisor : dividend / divisor;
}

template <class Number = Wide>
constexpr Number divide_up(std::type_identity_t<Number> dividend, std::uint64_t divisor) {
  return divide<Number>(dividend + divisor - 1, divisor);
}

}  // namespace weir::detail
