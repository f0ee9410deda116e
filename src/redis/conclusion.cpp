// The end of a deliberation: the answer, and what is given back after a refusal.

#include <algorithm>

#include "redis/deliberation.hpp"

namespace weir::redis {

using detail::Action;
using detail::Ruling;
using detail::ruling_of;

void Deliberation::conclude() {
  const auto self = std::move(self_);
  Ruling& ruling = ruling_of(permit);
  detail::Judgement judgement{ruling};
  if (denied_) {
    ruling.reason = Reason::store_down;
  } else if (refused_) {
    weigh(judgement);
  } else if (!grant(judgement)) {
    ruling.reason = Reason::overload;
  }
  witness_.reset();
  objections = judgement.objections;
  ruling.degraded = degraded_ || denied_;
  if (ruling.degraded) ++node_.degraded;
  if (keeps_places()) review_places();
  note_room();
  if (permit) return keep();

  give_back();
  if (denied_ && (node_.options.scratch || terms_.action == Action::charge)) {
    return keep_with(*this, []() -> bool { throw_store_down(); });
  }
  if (terms_.action == Action::charge) {
    return keep_with(*this,
                     []() -> bool { throw StoreFull("this node's store is full; raise max_keys or max_bytes"); });
  }
  if (can_wait_for(ruling.reason)) note_setback(judgement);
  keep();
}

detail::InlineList<Decision, bounds::max_items> Deliberation::decisions() const {
  detail::InlineList<Decision, bounds::max_items> all;
  for (const Part& part : parts_) {
    const bool charged = permit && terms_.action != Action::peek;
    const detail::Finding finding =
        charged ? detail::Finding{.standing = part.standing_after} : part.finding.value_or(detail::Finding{});
    Ruling& ruling = ruling_of(all.emplace_back(decision_for(finding)));
    ruling.degraded = permit.degraded();
    if (denied_ || permit.reason() == Reason::overload) ruling.reason = permit.reason();
  }
  return all;
}

void Deliberation::note_setback(const detail::Judgement& judgement) {
  Claims claims;
  for (const Part& part : parts_) claims.push_back(part.claim);
  setback.note(judgement, claims);
  // Asking again in time keeps this node's place, and makes good a call that was lost.
  setback.recheck = std::min(setback.recheck, place_life / 2);
  first_in_line = parts_[judgement.deciding].first_in_line;
}

void Deliberation::note_room() {
  auto place = places.begin();
  for (const Part& part : parts_) {
    if (part.first_in_line) place++->room = part.standing_after.remaining;
  }
}

/// Two nodes that each keep a key which the other lacks would wait for ever. So, as with locks, a place is kept
/// only while waiting behind others for keys that come later by name.
void Deliberation::review_places() {
  const auto holds_up = [](const Part& part) {
    return part.behind_other_nodes && part.finding && !part.finding->passes();
  };
  auto place = places.begin();
  for (const Part& part : parts_) {
    if (!part.first_in_line) continue;
    const std::function<void()>& leave = place++->leave;
    const auto comes_earlier = [&](const Part& other) {
      return holds_up(other) && other.name.text < part.name.text;
    };
    if (leave && (permit || std::ranges::any_of(parts_, comes_earlier))) leave();
  }
}

void Deliberation::weigh(detail::Judgement& judgement) const {
  detail::Tally tally(judgement, enforced());
  for (std::size_t index = 0; index < parts_.size() && terms_.action != Action::charge; ++index) {
    const auto& finding = parts_[index].finding;
    if (!finding) continue;
    if (finding->paused > 0) tally.add_pause(index, finding->paused);
    if (finding->too_large) tally.add_never(index);
    if (!finding->too_large) tally.add(index, parts_[index].rule(), terms_, finding->verdict);
  }
  if (!tally.passed())
    tally.report(parts_[judgement.deciding].rule(), parts_[judgement.deciding].finding->standing);
  for (std::size_t index = 0; index < parts_.size() && tally.passed(); ++index) {
    const Part& part = parts_[index];
    if (!part.finding) continue;
    const Standing standing = terms_.action == Action::peek ? part.finding->standing : part.standing_after;
    tally.allow(index, part.rule(), standing);
  }
  tally.close();
}

void Deliberation::give_back() {
  std::vector<Charge> charges;
  for (const Part& part : parts_) {
    if (part.place == Place::stock && part.taken)
      node_.prefetcher.put_back(part.claim.key, part.drawn, part.claim.cost);
    // If the reply was lost, the slot may be held. With an id, a repeat may yet be given it.
    const bool stray_slot = part.maybe_taken && part.rule().is_concurrency() && !id_;
    if ((part.place == Place::redis && part.taken) || stray_slot) charges.push_back(charge_of(part));
  }
  if (!charges.empty()) node_.grants.undo(charges, tenant());

  const Claims set_aside = release_set_aside();
  if (set_aside.empty()) return;
  node_.local.give_up(set_aside);
  detail::Freed freed;
  for (const detail::Claim& claim : set_aside) {
    if (claim.ahead == 0 && !std::ranges::any_of(parts_, &Part::first_in_line)) freed.push_back(claim.key);
  }
  node_.call_first(freed);
}

}  // namespace weir::redis
