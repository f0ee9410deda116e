#include "envoy/service.hpp"

#include <algorithm>
#include <utility>

#include "engine/needs_release.hpp"
#include "text/words.hpp"

namespace weir::envoy {

PolicyOutline::PolicyOutline(const Policy& policy)
    : needs_release(detail::needs_release(policy, [](const Limit& /*limit*/) { return true; })) {
  const auto note_condition = [this](const Condition& condition) {
    for (const Match& match : condition) attributes.push_back(match.attribute);
  };
  std::ranges::for_each(policy.exempt, note_condition);
  std::ranges::for_each(policy.block, note_condition);
  for (const Limit& limit : policy.limits) {
    attributes.insert(attributes.end(), limit.per.begin(), limit.per.end());
    note_condition(limit.when);
    for (const Override& override : limit.overrides) note_condition(override.when);
  }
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

void Service::publish(Domains domains) {
  static std::atomic<std::uint64_t> editions = 0;  // of all services, since they share each thread's copy
  const std::scoped_lock lock(mutex_);
  domains_ = std::move(domains);
  edition_ = ++editions;
}

const Domains& Service::domains() const {
  // A copy for each thread spares every call a lock and a shared reference count.
  thread_local Domains copy;
  thread_local std::uint64_t copied_edition = 0;
  if (copied_edition != edition_) {
    const std::scoped_lock lock(mutex_);
    copy = domains_;
    copied_edition = edition_;
  }
  return copy;
}

}  // namespace weir::envoy
