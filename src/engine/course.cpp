#include "engine/course.hpp"

#include <algorithm>

namespace weir::detail {

bool Course::drop_shadows(Order& order, Reason reason, std::uint32_t objections) {
  const std::size_t enforced = order.enforced();
  // A shadow limit's key may be the one that the store has no room for.
  const bool all = reason == Reason::overload;
  if (order.terms.shadows == 0 || reason == Reason::none || (!all && objections >> enforced == 0)) return false;

  const auto claims = order.claims;
  order.claims.clear();
  std::size_t claim = 0;
  for (std::size_t meeting = 0; meeting < met.size(); ++meeting) {
    if ((dropped >> meeting & 1U) != 0) continue;
    const bool objects = (objections >> claim & 1U) != 0;
    if (claim < enforced || !(all || objects)) {
      order.claims.push_back(claims[claim]);
    } else {
      dropped |= 1U << meeting;
      objectors |= objects ? 1U << met[meeting].limit : 0;
      --order.terms.shadows;
    }
    ++claim;
  }
  return true;
}

void Course::complete(Ruling& ruling, Micros& recheck) const {
  ruling.shadow = objectors;
  ruling.shadow_names = policy->limit_names;
  if (!policy->timed || (ruling.reason != Reason::rate && ruling.reason != Reason::busy)) return;
  const ReadyLimit* refuser = policy->limit_behind(ruling.limit);
  if (refuser == nullptr) return;
  if (refuser->governor) recheck = std::min(recheck, std::max<Micros>(refuser->governor->next_step() - at.now, 1));
  if (!refuser->scheduled) return;
  const Micros steady = refuser->steady_for(at);
  recheck = std::min(recheck, steady);
  ruling.retry_after = std::min(ruling.retry_after, Duration{steady});
}

void Course::count_meetings(Decision answer, const ReadyLimit* refuser) const {
  for (const auto& [index, variant] : met) {
    const ReadyLimit& limit = policy->limits[index];
    const bool objects = (ruling_of(answer).shadow >> index & 1U) != 0;
    if (objects) limit.refusals->add(0);
    const auto& counts = limit.variants[variant].counts;
    if (!counts) continue;
    if (objects || &limit == refuser) {
      counts->add(1);
    } else if (answer) {
      counts->add(0);
    }
  }
}

}  // namespace weir::detail
