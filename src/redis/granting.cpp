// What is kept of a deliberation that has passed.

#include <algorithm>

#include "redis/deliberation.hpp"

namespace weir::redis {

using detail::Action;
using detail::Holder;
using detail::ruling_of;

bool Deliberation::grant(detail::Judgement& judgement) {
  if (terms_.action == Action::peek) {
    weigh(judgement);
    return true;
  }
  draw_ticket();
  detail::Transcript transcript{.delay = delay_};
  if (holds_ || (refundable_ && delay_ > 0)) transcript.holder = holds_ ? terms_.holder : Holder::permit;
  if (!record_here(transcript)) return false;
  delay_ = transcript.delay;
  weigh(judgement);
  judgement.ruling.delay = Duration{delay_};

  for (const Part& part : parts_) {
    // What Redis may already have charged is not charged again.
    const bool owed = part.place == Place::share && !part.maybe_taken && !part.rule().is_concurrency();
    if (owed) node_.arrears.owe(part.claim, part.name);
  }
  if (transcript.holder) hand_over(*transcript.holder, transcript.grant);
  if (id_) remember();
  return true;
}

bool Deliberation::keeps_count() const {
  const auto counted = [&](const Part& part) {
    return part.place == Place::node || (part.rule().counted_here() && !node_.options.scratch);
  };
  return witness_ || std::ranges::any_of(parts_, counted);
}

Deliberation::Claims Deliberation::release_set_aside() {
  Claims claims;
  for (Part& part : parts_) {
    if (part.is_local() && std::exchange(part.taken, false)) claims.push_back(part.claim);
  }
  return claims;
}

/// False if a limit that only this node counts has no room for its key.
bool Deliberation::record_here(detail::Transcript& transcript) {
  const bool unfiled = transcript.holder == Holder::ticket && !filed_;
  if (!keeps_count() && !unfiled) return true;
  const auto is_recorded = [](const Part& part) {
    return part.place != Place::stock && part.rule().counted_here();
  };
  detail::Order order{.terms = terms_, .witness = witness_};
  order.terms.shadows = 0;
  for (const Part& part : parts_) {
    if (!is_recorded(part)) continue;
    if (!part.is_local() && acquiring()) transcript.copies |= 1U << order.claims.size();
    order.claims.push_back(part.claim);
    if (is_shadow(part)) ++order.terms.shadows;
  }
  if (order.claims.empty() && !unfiled && !witness_) return true;
  if (transcript.holder == Holder::ticket) {
    transcript.ticket = ticket_;
    transcript.life = ticket_life();
  }
  recorded_ = node_.local.record(order, transcript, release_set_aside());
  if (!recorded_) return std::ranges::none_of(parts_, &Part::is_local);

  const Standing* standing = transcript.standings.begin();
  for (Part& part : parts_) {
    if (part.is_local()) part.standing_after = *standing;
    if (is_recorded(part)) ++standing;
  }
  return true;
}

bool Deliberation::touched_redis() const {
  const auto touched = [](const Part& part) { return part.place == Place::redis || part.maybe_taken; };
  return filed_ || std::ranges::any_of(parts_, touched);
}

void Deliberation::hand_over(Holder holder, detail::Grant* local) {
  if (holder == Holder::permit)
    return node_.permits.issue_held(permit, {ticket_, holdings({}), local, blocking_, touched_redis()});
  ruling_of(permit).ticket = ticket_;
  // A ticket with an id stays, since its caller may ask for it again.
  if (!id_) node_.permits.issue_ticket(permit, ticket_, blocking_);

  std::vector<Charge> leased_too_soon;
  for (const Part& part : parts_) {
    if (part.place == Place::redis && part.delay_known < delay_) leased_too_soon.push_back(charge_of(part));
  }
  node_.grants.renew_slots(leased_too_soon, tenant(), delay_, false, nullptr);
  if (!recorded_) return;

  const auto lacks_slot = [](const Part& part) {
    return part.place != Place::redis && part.place != Place::node && part.rule().is_concurrency();
  };
  Issued::Entry entry{ticket_, holdings({}), ticket_life(), shortest_life(),
                      node_.time.now() + delay_ + ticket_life()};
  entry.holdings.keeper = node_.id;
  entry.filed_until = filed_ ? entry.ends : 0;
  entry.in_redis = touched_redis();
  entry.behind = !filed_ || std::ranges::any_of(parts_, lacks_slot);
  node_.tickets.issued.add(std::move(entry));
}

/// A manual clock jumps, so no renewal could keep up with it.
Micros Deliberation::lease_of(const Part& part) const {
  if (!part.rule().is_concurrency()) return 0;
  const Micros lease = terms_.hold > 0 ? terms_.hold : part.rule().lease;
  if (terms_.holder == Holder::ticket) return lease;
  return node_.time.manual() ? detail::never : std::max(lease, Permits::shortest_lease);
}

Micros Deliberation::ticket_life() const {
  Micros longest = terms_.hold;
  for (const Part& part : parts_) longest = std::max(longest, lease_of(part));
  return longest > 0 ? longest : detail::default_lease;
}

Micros Deliberation::shortest_life() const {
  Micros shortest = ticket_life();
  for (const Part& part : parts_) {
    if (part.rule().is_concurrency()) shortest = std::min(shortest, lease_of(part));
  }
  return shortest;
}

Charge Deliberation::charge_of(const Part& part) const {
  const SharedRule& rule = part.rule();
  return {rule.info.name,  rule.stem,      rule.variant, part.name,
          part.claim.cost, lease_of(part), part.receipt, part.claim.key};
}

/// The charges of the step that is about to file them come first, since the script adds their receipts.
Holdings Deliberation::holdings(std::optional<Tag> filing) const {
  Holdings all{.policy = policy_, .keeper = keeps_count() ? node_.id : 0};
  for (const bool filed_now : {true, false}) {
    for (const Part& part : parts_) {
      const bool in_step = part.place == Place::redis && part.name.tag == filing;
      if (part.place != Place::node && in_step == filed_now) all.charges.push_back(charge_of(part));
    }
  }
  return all;
}

}  // namespace weir::redis
