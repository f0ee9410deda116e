#include "weir/guard.hpp"

#include <algorithm>

namespace weir::detail {

GuardTarget own_target(const std::vector<Algorithm>& algorithms, const std::optional<Breaker>& breaker) {
  Policy policy{.name = "guard", .limits = {}, .breaker = breaker};
  for (const Algorithm& algorithm : algorithms) {
    const auto alike = std::ranges::count(policy.limits, algorithm.kind(),
                                          [](const Limit& limit) { return limit.algorithm.kind(); });
    std::string name(to_string(algorithm.kind()));
    if (alike > 0) name.append(" ").append(std::to_string(alike + 1));
    policy.limits.push_back({.name = name, .algorithm = algorithm, .per = {"key"}, .if_missing = IfMissing::share});
  }
  return {.engine = std::make_shared<Engine>(std::vector{policy}), .policy = policy.name, .own_engine = true};
}

void report_failure(Permit& permit) {
  try {
    permit.settle({.outcome = Outcome::failed});
  } catch (const StoreDown&) {
    permit.release();
  }
}

void report_thrown(Permit& permit, const GuardTarget& target) {
  try {
    throw;
  } catch (const std::exception& error) {
    if (!target.is_failure || target.is_failure(error)) report_failure(permit);
  } catch (...) {
    report_failure(permit);
    throw;  // a thread's cancellation must not be swallowed
  }
}

}  // namespace weir::detail
