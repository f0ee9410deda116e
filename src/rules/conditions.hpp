#pragma once

#include <algorithm>
#include <vector>

#include "weir/policy.hpp"

namespace weir::rules {

/// Those of its `exempt`, its `block`, its limits and their overrides.
inline std::vector<const Match*> matches_in(const Policy& policy) {
  std::vector<const Match*> matches;
  const auto add = [&](const Condition& condition) {
    for (const Match& match : condition) matches.push_back(&match);
  };
  std::ranges::for_each(policy.exempt, add);
  std::ranges::for_each(policy.block, add);
  for (const Limit& limit : policy.limits) {
    add(limit.when);
    for (const Override& override : limit.overrides) add(override.when);
  }
  return matches;
}

}  // namespace weir::rules
