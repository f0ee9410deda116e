#include "replay/ticket_names.hpp"

#include <algorithm>

#include "engine/rule.hpp"
#include "weir/error.hpp"

namespace weir::replay {

TicketNames::TicketNames(const std::vector<Policy>& policies) : longest_lease_(detail::default_lease) {
  const auto allow_for = [&](const Algorithm& algorithm) {
    longest_lease_ = std::max(longest_lease_, algorithm.options().lease.value_or(Duration::zero()));
  };
  for (const Policy& policy : policies) {
    for (const Limit& limit : policy.limits) {
      allow_for(limit.algorithm);
      std::ranges::for_each(limit.overrides, allow_for, &Override::algorithm);
    }
  }
}

std::string TicketNames::add(const wire::Call& call, const Decision& grant, Time now) {
  std::string name(call.as);
  if (name.empty() && !call.request.id.empty()) name.append("id:").append(call.request.id);  // as for its repeats
  if (name.empty()) return name.append("#").append(std::to_string(++unnamed_));
  if (named_.size() >= next_sweep_) {
    std::erase_if(named_, [&](const auto& each) { return now - each.second.since > each.second.life; });
    next_sweep_ = std::max(2 * named_.size(), least_swept);
  }
  named_[name] = {grant.ticket(), now, grant.delay() + call.request.hold.value_or(longest_lease_)};
  return name;
}

Ticket TicketNames::find(std::string_view name) const {
  const auto found = named_.find(std::string(name));
  if (found != named_.end()) return found->second.ticket;
  if (name.starts_with('#')) throw BadRequest("a serial number is not kept; name the ticket with \"as\"");
  return {};
}

void TicketNames::renew(std::string_view name, Time now) {
  if (const auto found = named_.find(std::string(name)); found != named_.end()) found->second.since = now;
}

}  // namespace weir::replay
