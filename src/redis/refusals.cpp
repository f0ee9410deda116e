#include "redis/refusals.hpp"

#include <algorithm>
#include <mutex>

namespace weir::redis {

detail::Finding finding_in(const Reading& reading, const detail::Claim& claim, Micros max_delay, Moment at) {
  const detail::Rule& rule = *claim.rule;
  const bool too_large = claim.cost > rule.size;
  return {.too_large = too_large,
          .paused = std::max<Micros>(reading.paused_until - at.now, 0),
          .verdict = too_large ? Verdict{} : reading.plan(rule, at, {claim.cost, claim.ahead, max_delay}),
          .standing = reading.standing(rule, at)};
}

void Refusals::note(std::string_view key, const detail::Claim& claim, const Reading& reading, Moment at,
                    Micros asked) {
  if (!on()) return;
  const detail::Fingerprint name = hasher_(key);
  Place& place = place_of(name);
  const std::lock_guard lock(place);
  place.entry = {name, claim.rule, edition_, claim.cost, claim.ahead, asked, at, reading};
  mark_of(name) = static_cast<std::uint8_t>(name.high);
  if (asked > latest_) latest_ = asked;
}

/// Redis's time is reckoned from when it was asked, which errs towards asking again too soon.
std::optional<detail::Finding> Refusals::find(std::string_view key, const detail::Claim& claim, Micros max_delay,
                                              Micros now) {
  if (now - latest_.load(std::memory_order_relaxed) >= life) return std::nullopt;
  const detail::Fingerprint name = hasher_(key);
  if (mark_of(name) != static_cast<std::uint8_t>(name.high)) return std::nullopt;
  Place& place = place_of(name);
  std::unique_lock lock(place);
  const Entry entry = place.entry;
  lock.unlock();

  const Micros age = now - entry.asked;
  const bool current = entry.name == name && entry.rule == claim.rule && entry.edition == edition_;
  if (!current || age < 0 || age >= life || claim.cost < entry.cost || claim.ahead < entry.ahead)
    return std::nullopt;
  const detail::Finding finding = finding_in(entry.reading, claim, max_delay, {entry.at.now + age, entry.at.skew});
  return finding.passes() ? std::nullopt : std::optional(finding);
}

void Refusals::forget(std::string_view key) {
  if (latest_.load(std::memory_order_relaxed) < 0) return;
  const detail::Fingerprint name = hasher_(key);
  Place& place = place_of(name);
  const std::lock_guard lock(place);
  if (place.entry.name == name) place.entry.rule = nullptr;
}

}  // namespace weir::redis
