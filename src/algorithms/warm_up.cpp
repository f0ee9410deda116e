#include "algorithms/warm_up.hpp"

#include <utility>

namespace weir::detail {
namespace {

/// The sum of floor((first + i × step) / divisor) for i below `terms`. It counts the lattice points under that
/// line: take out the whole rows, then swap the axes, which shrinks the numbers as Euclid's algorithm does.
Wide sum_of_floors(Wide terms, Wide first, Wide step, Wide divisor) {
  Wide sum = 0;
  while (terms > 0) {
    sum += first / divisor * terms + step / divisor * (terms * (terms - 1) / 2);
    step %= divisor;
    const Wide top = first % divisor + step * terms;
    terms = top / divisor;
    first = top % divisor;
    std::swap(step, divisor);
  }
  return sum;
}

}  // namespace

Micros WarmUp::sloped_price(std::uint64_t height, std::int64_t steps) const {
  const std::uint64_t drop = 2 * interval_;
  const Wide divisor = product(2 * warm_, ticks_per_micro_);
  const auto rounded_up_numerator = [&](std::uint64_t from) {
    const std::uint64_t to = from - std::min(from, drop);
    return product(2 * warm_, interval_) + product(from, from) - product(to, to) + divisor - 1;
  };
  if (steps == 1) {
    const Wide numerator = rounded_up_numerator(height);
    return static_cast<Micros>(divisor >> 64U == 0 ? divide(numerator, static_cast<std::uint64_t>(divisor))
                                                   : numerator / divisor);
  }

  // Steps that lie wholly on the slope have prices in arithmetic progression. At most one more touches it.
  const auto whole = std::min(steps, static_cast<std::int64_t>(height / drop));
  const std::uint64_t below = height - whole * drop;
  Wide total = sum_of_floors(whole, rounded_up_numerator(below + drop), 2 * product(drop, drop), divisor);
  if (steps > whole) total += rounded_up_numerator(below) / divisor + product(steps - whole - 1, flat_price_);
  return static_cast<Micros>(std::min<Wide>(total, never));
}

}  // namespace weir::detail
