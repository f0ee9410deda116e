#pragma once

#include <algorithm>

#include "weir/policy.hpp"

namespace weir::detail {

/// Whether a policy works only for callers who say when their work ends, to free a slot or to inform its breaker.
/// Only the limits for which `applies` is true are looked at.
template <class Applies>
bool needs_release(const Policy& policy, Applies applies) {
  const auto is_slots = [](const Algorithm& algorithm) { return algorithm.kind() == Algorithm::Kind::concurrency; };
  return policy.breaker || std::ranges::any_of(policy.limits, [&](const Limit& limit) {
           return !limit.shadow && applies(limit) &&
                  (is_slots(limit.algorithm) ||
                   std::ranges::any_of(limit.overrides, is_slots, &Override::algorithm));
         });
}

}  // namespace weir::detail
