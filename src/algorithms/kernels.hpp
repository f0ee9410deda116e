#pragma once

#include <variant>

#include "algorithms/sliding_log.hpp"
#include "algorithms/slots.hpp"
#include "algorithms/warm_up.hpp"
#include "algorithms/window.hpp"
#include "weir/algorithm.hpp"
#include "weir/detail/bucket.hpp"

namespace weir::detail {

using Kernel = std::variant<Bucket, FixedWindow, SlidingCounter, WarmUp, SlidingLog, Slots>;

/// The period with a sliding window's margin.
Micros effective_period(const Algorithm& algorithm);

/// `algorithm` must be valid. A sliding window remembers at least `keep`.
Kernel make_kernel(const Algorithm& algorithm, Micros keep);

}  // namespace weir::detail
