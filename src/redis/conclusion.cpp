// The end of a deliberation: the answer, and what is kept of a grant or given back after a refusal.

#include <algorithm>

#include "redis/deliberation.hpp"

namespace weir::redis {

using detail::Action;
using detail::Holder;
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
  ruling.degraded = degraded_ || denied_;
  if (ruling.degraded) ++node_.degraded;
  if (keeps_places()) review_places();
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
  detail::Tally tally(judgement);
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
    tally.allow(judgement.ruling.limit == nullptr ? 0 : index, part.rule(), standing);
  }
  tally.close();
}

bool Deliberation::grant(detail::Judgement& judgement) {
  if (terms_.action == Action::peek) {
    weigh(judgement);
    return true;
  }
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
  return std::ranges::any_of(parts_, counted);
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
  detail::Order order{.terms = terms_};
  for (const Part& part : parts_) {
    if (!is_recorded(part)) continue;
    if (!part.is_local() && acquiring()) transcript.copies |= 1U << order.claims.size();
    order.claims.push_back(part.claim);
  }
  if (order.claims.empty() && !unfiled) return true;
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
    if (first.complete || !part.finding) continue;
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
  return longest;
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
