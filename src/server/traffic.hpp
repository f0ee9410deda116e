#pragma once

#include <cstdint>

#include "weir/stats.hpp"

namespace weir::server {

struct Traffic {
  std::uint64_t allowed = 0;
  std::uint64_t refused = 0;
};

/// A caller who leaves a queue has been neither allowed nor refused.
constexpr bool is_refusal(Reason reason) { return reason != Reason::none && reason != Reason::cancelled; }

/// Since the engine started.
inline Traffic traffic_of(const PolicyStats& policy) {
  Traffic traffic;
  for (const DecisionCount& each : policy.decisions) {
    if (each.reason == Reason::none) traffic.allowed += each.count;
    if (is_refusal(each.reason)) traffic.refused += each.count;
  }
  return traffic;
}

}  // namespace weir::server
