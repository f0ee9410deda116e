#include "algorithms/kernels.hpp"

#include <algorithm>
#include <numeric>

namespace weir::detail {
namespace {

using Kind = Algorithm::Kind;

}  // namespace

Micros effective_period(const Algorithm& algorithm) {
  return (algorithm.period().length() + algorithm.options().margin.value_or(Duration::zero())).count();
}

Kernel make_kernel(const Algorithm& algorithm, Micros keep) {
  const Algorithm::Options& options = algorithm.options();
  const std::int64_t size = algorithm.size();
  const Micros period = effective_period(algorithm);
  switch (algorithm.kind()) {
    case Kind::token_bucket:
    case Kind::leaky_bucket: {
      // A limit of zero admits nothing, but still needs a rate at which a charge drains.
      const std::int64_t count = std::max<std::int64_t>(algorithm.count(), 1);
      const std::int64_t common = std::gcd(count, period);
      return Bucket{.ticks_per_micro = static_cast<std::uint64_t>(count / common),
                    .ticks_per_permit = static_cast<std::uint64_t>(period / common),
                    .size = size,
                    .leaky = algorithm.kind() == Kind::leaky_bucket};
    }
    case Kind::fixed_window:
      return FixedWindow{Grid(algorithm.period(), options.timezone), size, options.align == Align::first_request};
    case Kind::sliding_counter:
      return SlidingCounter{Grid(algorithm.period(), nullptr), size};
    case Kind::sliding_window:
      return SlidingLog{.size = size, .period = period, .keep = std::max(keep, period)};
    case Kind::warm_up:
      return WarmUp(size, period, options.over.value_or(Duration::zero()).count());
    case Kind::concurrency:
      break;
  }
  return Slots{size};
}

}  // namespace weir::detail
