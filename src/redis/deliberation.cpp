#include "redis/deliberation.hpp"

#include <algorithm>

namespace weir::redis {

using detail::Action;
using detail::Finding;

void Deliberation::begin() {
  self_ = shared_from_this();
  if (recall_here()) return;
  const bool remembered = refused_lately();
  examine_here(Place::node);
  if (remembered && can_refuse_alone()) ++node_.remembered;
  go_on();
}

/// A repeat of an id may pass although its key is spent, and a first waiter must keep this node's place.
bool Deliberation::refused_lately() {
  if (!acquiring() || id_ || !may_skip_ || !node_.refusals.on() ||
      std::ranges::any_of(parts_, &Part::first_in_line))
    return false;
  const Micros now = node_.time.now();
  bool found = false;
  for (Part& part : parts_) {
    if (part.place != Place::redis) continue;
    const auto finding = node_.refusals.find(part.name.text, part.claim, terms_.max_delay, now);
    if (finding) note(part, *finding);
    found = found || finding;
  }
  return found;
}

void Deliberation::note(Part& part, const Finding& finding) {
  part.finding = finding;
  if (terms_.action == Action::charge) return;
  refused_ = refused_ || !finding.passes();
  if (finding.passes() && part.rule().is_leaky() && !is_shadow(part))
    delay_ = std::max(delay_, finding.verdict.delay);
}

void Deliberation::examine_here(Place place) {
  Claims claims;
  detail::InlineList<Finding, bounds::max_limits> findings;
  const auto is_due = [&](const Part& part) { return part.place == place && !part.finding; };
  for (const Part& part : parts_) {
    if (!is_due(part)) continue;
    claims.push_back(part.claim);
    findings.emplace_back();
  }
  if (claims.empty()) return;

  detail::Terms terms = terms_;
  if (refused_) terms.action = Action::peek;
  const bool set_aside = node_.local.examine(claims, terms, findings) && terms.action == Action::acquire;
  const Finding* finding = findings.begin();
  for (Part& part : parts_) {
    if (!is_due(part)) continue;
    part.taken = set_aside;
    note(part, *finding++);
    // Redis might have admitted it, so `never` would be untrue.
    const bool above_share = part.finding->too_large && part.claim.cost <= part.rule().size;
    denied_ = denied_ || (terms_.action != Action::charge && above_share && !is_shadow(part));
  }
}

/// That spares Redis, at the price of not knowing whether another limit has a longer wait.
bool Deliberation::can_refuse_alone() const {
  const auto refuses = [](const Part& part) { return part.finding && !part.finding->passes(); };
  const auto unseen_never = [](const Part& part) { return !part.finding && part.claim.cost > part.rule().size; };
  return acquiring() && !id_ && !keeps_places() && node_.refusals.on() && std::ranges::any_of(parts_, refuses) &&
         std::ranges::none_of(parts_, unseen_never);
}

void Deliberation::go_on() {
  while (!refused_ && !denied_ && next_part_ < parts_.size()) {
    Part& part = parts_[next_part_++];
    if (part.place == Place::stock && !draw(part)) return;
  }
  if (denied_ || next_tag_ == tags_.size() || (next_tag_ == 0 && can_refuse_alone())) return conclude();
  const Tag tag = tags_[next_tag_++];
  ask(tag, next_tag_ == tags_.size());
}

Draw Deliberation::draw_for(const Part& part) const {
  const detail::Claim& claim = part.claim;
  Draw wanted{&part.rule().script, claim.key, part.name.text, part.name.tag, claim.cost, claim.ahead};
  wanted.alone = parts_.size() == 1;
  wanted.in_slow_line = !tags_.empty() && (claim.ahead > 0 || part.first_in_line);
  return wanted;
}

bool Deliberation::draw(Part& part) {
  node_.arrears.pay(part.name.tag, part.claim.key);
  const Draw wanted = draw_for(part);
  if (Drawn drawn; node_.prefetcher.try_draw(wanted, drawn)) {
    note_drawn(part, drawn);
    return true;
  }
  if (wanted.in_slow_line) {
    part.place = Place::redis;
    part.bypassed_stock = true;
    tags_.clear();
    order_tags();
    return true;
  }
  node_.prefetcher.draw(wanted, [this, &part](const Drawn& drawn) {
    note_drawn(part, drawn);
    go_on();
  });
  return false;
}

void Deliberation::note_drawn(Part& part, const Drawn& drawn) {
  using Result = Drawn::Result;
  if (drawn.result == Result::store_down) {
    part.maybe_taken = drawn.maybe_taken;
    fall_back(part);
    return examine_here(Place::share);
  }
  part.drawn = drawn;
  part.taken = drawn.result == Result::taken;
  part.standing_after = drawn.standing;
  note(part, {.paused = drawn.result == Result::paused ? drawn.wait : 0,
              .verdict = {.wait = drawn.result == Result::refused ? drawn.wait : 0},
              .standing = drawn.standing});
}

void Deliberation::tell_prefetcher(const Part& part, const Reading& reading) {
  Take outcome;
  outcome.at = step_.at;
  outcome.reading = reading;
  outcome.least = part.claim.cost;
  outcome.taken = part.taken ? part.claim.cost : 0;
  outcome.most = part.finding->passes() ? outcome.taken : part.claim.cost;
  node_.prefetcher.note_decided(draw_for(part), outcome, asked_at_);
}

void Deliberation::ask(Tag tag, bool last) {
  draw_ticket();
  if (next_tag_ > 1) step_ = {};
  step_.tag = tag;
  step_.action = refused_ ? Action::peek : terms_.action;
  step_.priority = priority_;
  step_.max_delay = terms_.max_delay;
  step_.delay = delay_;
  step_.tenant = tenant();
  const bool may_be_undone = !last || std::ranges::any_of(parts_, &Part::is_local);
  step_.receipts = step_.action != Action::peek && (refundable_ || may_be_undone);
  for (const Part& part : parts_) {
    if (part.place != Place::redis || part.name.tag != tag) continue;
    const detail::Claim& claim = part.claim;
    node_.arrears.pay(part.name.tag, claim.key);
    step_.wants.push_back({{&part.rule().script, part.name.text}, claim.cost, claim.ahead, lease_of(part)});
    // Nodes divide a prefetched limit by weight, and do not take turns at it.
    if (part.first_in_line && !part.bypassed_stock) step_.wants.back().call = Notice{.line = claim.key}.text();
    step_.wants.back().stays = keeps_places();
  }
  const Ticket given = terms_.holder == detail::Holder::ticket ? ticket_ : Ticket{};
  if (last && given && !refused_) {
    step_.filing = {node_.names.record(given).text, holdings(tag).text(), ticket_life(), shortest_life()};
  }
  if (last && id_) step_.memo = {node_.names.memo(tag, digest_), FirstAnswer{.ticket = given}.text()};
  step_.done = [this](Fate fate) { note_answer(fate_of(step_, fate)); };
  asked_at_ = node_.time.now();
  node_.client.send(step_);
}

void Deliberation::note_answer(Fate fate) {
  const bool charged = fate == Fate::done && step_.passed && step_.action != Action::peek && !step_.recalled;
  if (step_.spoiled) node_.spoiled = true;
  auto want = step_.wants.begin();
  for (Part& part : parts_) {
    if (part.place != Place::redis || part.name.tag != step_.tag) continue;
    if (fate != Fate::done) {
      part.maybe_taken = fate == Fate::unknown && step_.action != Action::peek;
      fall_back(part);
      continue;
    }
    const Reading& reading = want->reading;
    note(part, finding_in(reading, part.claim, terms_.max_delay, step_.at));
    part.taken = charged;
    part.behind_other_nodes = reading.others_ahead > 0;
    part.receipt = std::move(want++->receipt);
    if (charged) part.standing_after = reading.standing_after(part.rule(), step_.at, part.claim.cost);
    if (part.bypassed_stock) {
      tell_prefetcher(part, reading);
    } else if (!charged && !part.finding->passes()) {
      node_.refusals.note(part.name.text, part.claim, reading, step_.at, asked_at_);
    } else if (charged || part.first_in_line) {
      node_.refusals.forget(part.name.text);
    }
  }
  if (fate == Fate::done && step_.recalled) return recall(*step_.recalled);
  if (fate != Fate::done) {
    if (recall_here()) return;
    examine_here(Place::share);
  }
  for (Part& part : parts_) {
    if (part.name.tag == step_.tag) part.delay_known = delay_;
  }
  filed_ = charged && next_tag_ == tags_.size();
  // The script has the last word on what it charged.
  denied_ = denied_ || (fate == Fate::done && !step_.passed && !refused_) ||
            (fate != Fate::done && node_.options.scratch);
  go_on();
}

void Deliberation::fall_back(Part& part) {
  const OnStoreFailure policy = part.rule().on_failure();
  degraded_ = true;
  denied_ = denied_ || policy == OnStoreFailure::deny ||
            (policy == OnStoreFailure::allow && terms_.action == Action::charge && !is_shadow(part));
  part.place = policy == OnStoreFailure::local ? Place::share : Place::nowhere;
  part.finding.reset();
  const bool too_large = terms_.action != Action::charge && part.claim.cost > part.rule().size;
  if (too_large && part.place == Place::nowhere) note(part, {.too_large = true});
}

}  // namespace weir::redis
