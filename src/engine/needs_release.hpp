#pragma once

#include <algorithm>

#include "weir/policy.hpp"

namespace weir::detail {

/// Whether `test` holds for a limit's own numbers or for those of an override.
template <class Test>
bool any_algorithm(const Limit& limit, Test test) {
  return test(limit.algorithm) || std::ranges::any_of(limit.overrides, [&](const Override& override) {
           return test(override.algorithm.inheriting(limit.algorithm));
         });
}

inline bool takes_slots(const Limit& limit) {
  return any_algorithm(limit, [](const Algorithm& each) { return each.kind() == Algorithm::Kind::concurrency; });
}

/// Whether a policy works only for callers who say when their work ends, to free a slot or to inform its breaker.
/// Only the limits for which `applies` is true are looked at.
template <class Applies>
bool needs_release(const Policy& policy, Applies applies) {
  return policy.breaker || std::ranges::any_of(policy.limits, [&](const Limit& limit) {
           return !limit.shadow && applies(limit) && takes_slots(limit);
         });
}

}  // namespace weir::detail
