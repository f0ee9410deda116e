#include "envoy/service.hpp"

#include <algorithm>
#include <utility>

#include "engine/needs_release.hpp"
#include "rules/conditions.hpp"
#include "text/words.hpp"

namespace weir::envoy {

PolicyOutline::PolicyOutline(const Policy& policy)
    : needs_release(detail::needs_release(policy, [](const Limit& /*limit*/) { return true; })) {
  for (const Match* match : rules::matches_in(policy)) attributes.push_back(match->attribute);
  for (const Limit& limit : policy.limits) attributes.insert(attributes.end(), limit.per.begin(), limit.per.end());
  std::ranges::sort(attributes);
}

std::vector<std::string> Domains::clashes() const {
  std::vector<std::string> warnings;
  for (const auto& [name, root] : imported->domains) {
    if (!policies->contains(name)) continue;
    warnings.push_back(root.origin + ": domain " + detail::quote(name) +
                       " is not used, since a policy has its name");
  }
  return warnings;
}

void Domains::set_policies(const std::vector<Policy>& all) {
  auto outlines = std::make_shared<ByName<PolicyOutline>>();
  for (const Policy& policy : all) outlines->try_emplace(policy.name, policy);
  policies = std::move(outlines);
}

const Domains& Service::domains() const {
  thread_local detail::Published<Domains>::Hold hold;
  return hold.latest(domains_);
}

}  // namespace weir::envoy
