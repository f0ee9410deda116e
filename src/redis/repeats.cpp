// Giving a request with an id its first answer again.

#include <algorithm>

#include "redis/deliberation.hpp"

namespace weir::redis {

using detail::Ruling;
using detail::ruling_of;

void Deliberation::remember() {
  const SharedRule* rule = permit.limit() == nullptr ? nullptr : rule_named(permit.limit()->name);
  if (!node_.options.scratch)
    node_.local.store().remember(*id_, ruling_of(permit), rule == nullptr ? nullptr : rule->local.load());
  if (!filed_) return;
  Remember step;
  step.tag = step_.tag;
  step.memo = {step_.memo->key, FirstAnswer{permit.ticket(), true, rule == nullptr ? "" : rule->info.name,
                                            permit.remaining(), permit.reset_after().count(), permit.paced()}
                                    .text()};
  dispatch(node_.client, std::move(step));
}

/// This node remembers the ids that it granted, with or without Redis.
bool Deliberation::recall_here() {
  const std::optional<Ruling> first = id_ ? node_.local.store().recall(*id_) : std::nullopt;
  if (first) answer_again(*first, first->limit == nullptr ? "" : first->limit->name);
  return first.has_value();
}

/// If the first node never completed its memo, the limits are reported as they stand now.
void Deliberation::recall(std::string_view memo) {
  FirstAnswer first;
  try {
    first = FirstAnswer::from(memo);
  } catch (const StoreDown&) {
    denied_ = true;
    return conclude();
  }
  for (const Part& part : parts_) {
    if (first.complete || !part.finding || is_shadow(part)) continue;
    first.paced = first.paced || part.rule().is_leaky();
    if (!first.limit.empty() && part.finding->standing.remaining >= first.remaining) continue;
    first.limit = part.rule().info.name;
    first.remaining = part.finding->standing.remaining;
    first.reset_after = part.finding->standing.reset_after;
  }
  answer_again({.paced = first.paced,
                .remaining = first.remaining,
                .reset_after = Duration{first.reset_after},
                .delay = Duration{std::max<Micros>(step_.recalled_go_at - step_.at.now, 0)},
                .ticket = first.ticket},
               first.limit);
}

void Deliberation::answer_again(const Ruling& first, std::string_view limit) {
  const auto self = std::move(self_);
  witness_.reset();
  const SharedRule* rule = rule_named(limit);
  ruling_of(permit) = first;
  ruling_of(permit).limit = rule == nullptr ? nullptr : &rule->info;
  give_back();
  keep();
}

const SharedRule* Deliberation::rule_named(std::string_view limit) const {
  const auto part = std::ranges::find_if(parts_, [&](const Part& each) { return each.rule().info.name == limit; });
  return part == parts_.end() ? nullptr : &part->rule();
}

}  // namespace weir::redis
