#pragma once

#include <algorithm>
#include <cstddef>

#include "engine/backend.hpp"

namespace weir::detail {

/// What one claim meets, for a store that cannot look at all of them at once.
struct Finding {
  [[nodiscard]] bool passes() const { return !too_large && paused == 0 && verdict.wait == 0; }

  bool too_large = false;  ///< the cost is above the limit's size, so there is no verdict
  Micros paused = 0;       ///< for how much longer
  Verdict verdict{};
  Standing standing{};
};

/// What an Item, which takes no slot and is never paused, is told.
inline Decision decision_for(const Finding& finding) {
  const Reason if_it_fits = finding.verdict.wait > 0 ? Reason::rate : Reason::none;
  return Decision({.reason = finding.too_large ? Reason::never : if_it_fits,
                   .remaining = finding.standing.remaining,
                   .retry_after = Duration{finding.verdict.wait},
                   .reset_after = Duration{finding.standing.reset_after}});
}

/// Turns the verdicts of a request's limits, given in the policy's order, into one answer.
class Tally {
 public:
  /// Claims from `enforced` on are of shadow limits.
  explicit Tally(Judgement& judgement, std::size_t enforced = bounds::max_limits)
      : judgement_(judgement), enforced_(enforced) {}

  [[nodiscard]] bool passed() const { return judgement_.ruling.reason == Reason::none; }

  void add_never(std::size_t claim) { object(claim, Reason::never, 0); }
  void add_wait(std::size_t claim, const Rule& rule, Micros wait, Standing standing) {
    object(claim, Reason::rate, wait);
    if (judgement_.deciding == claim) report(rule, standing);
  }
  void add_pause(std::size_t claim, Micros left) { object(claim, Reason::paused, left); }

  void add(std::size_t claim, const Rule& rule, const Terms& terms, Verdict verdict) {
    if (verdict.wait > 0) {
      object(claim, rule.is_concurrency() ? Reason::busy : Reason::rate, verdict.wait);
      judgement_.too_late |= verdict.delay > terms.max_delay;
    } else if ((rule.is_leaky() || terms.borrow) && claim < enforced_) {
      paced_ = true;
      delay_ = std::max(delay_, verdict.delay);
    }
  }

  [[nodiscard]] Micros delay() const { return delay_; }

  /// For a pass, with the standing of each claim in turn.
  void allow(std::size_t claim, const Rule& rule, Standing standing) {
    const Ruling& ruling = judgement_.ruling;
    if (claim >= enforced_ || (ruling.limit != nullptr && standing.remaining >= ruling.remaining)) return;
    judgement_.deciding = claim;
    report(rule, standing);
  }

  /// For a refusal, with the standing of the deciding claim.
  void report(const Rule& rule, Standing standing) {
    judgement_.ruling.limit = &rule.info;
    judgement_.ruling.remaining = standing.remaining;
    judgement_.ruling.reset_after = Duration{standing.reset_after};
  }

  /// Completes the judgement.
  void close() {
    Ruling& ruling = judgement_.ruling;
    if (passed()) {
      ruling.paced = paced_;
      ruling.delay = Duration{delay_};
      return;
    }
    const bool timed = ruling.reason == Reason::rate || ruling.reason == Reason::paused;
    judgement_.recheck = timed ? longest_timed_ : deciding_wait_;
    ruling.retry_after = Duration{timed ? longest_timed_ : 0};
    if (ruling.reason == Reason::paused) {
      ruling.remaining = 0;
      ruling.reset_after = std::max(ruling.reset_after, Duration{deciding_wait_});
    }
  }

 private:
  /// Reasons rank in the order of their declaration.
  void object(std::size_t claim, Reason reason, Micros wait) {
    judgement_.objections |= 1U << claim;
    const Reason so_far = judgement_.ruling.reason;
    const bool timed = reason == Reason::rate || reason == Reason::paused;
    if (timed) longest_timed_ = std::max(longest_timed_, wait);
    if (so_far == Reason::none || reason < so_far || (reason == so_far && timed && wait > deciding_wait_)) {
      judgement_.ruling.reason = reason;
      judgement_.deciding = claim;
      deciding_wait_ = wait;
    }
  }

  Judgement& judgement_;
  std::size_t enforced_;
  Micros deciding_wait_ = 0;
  Micros longest_timed_ = 0;
  Micros delay_ = 0;
  bool paced_ = false;
};

}  // namespace weir::detail
