#include "weir/guard.hpp"

#include <algorithm>

namespace weir::detail {

GuardTarget own_target(const std::vector<Algorithm>& algorithms) {
  Policy policy{.name = "guard", .limits = {}};
  for (const Algorithm& algorithm : algorithms) {
    const auto alike = std::ranges::count(policy.limits, algorithm.kind(),
                                          [](const Limit& limit) { return limit.algorithm.kind(); });
    std::string name(to_string(algorithm.kind()));
    if (alike > 0) name.append(" ").append(std::to_string(alike + 1));
    policy.limits.push_back({.name = name, .algorithm = algorithm, .per = {"key"}, .if_missing = IfMissing::share});
  }
  return {.engine = std::make_shared<Engine>(std::vector{policy}), .policy = policy.name, .own_engine = true};
}

}  // namespace weir::detail
