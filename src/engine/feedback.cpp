#include "engine/feedback.hpp"

#include <algorithm>
#include <bit>

namespace weir::detail {

Governor::Governor(const Limit& limit, const std::function<LoadMeter()>& new_meter, Micros now)
    : written_(limit.algorithm),
      settings_(limit.adaptive.value_or(Adaptive{})),
      reserve_(limit.reserve),
      count_(written_.count()) {
  if (written_.kind() == Algorithm::Kind::concurrency) {
    gradient_.emplace(span(), written_.count());
  } else {
    meter_ = new_meter();
    next_step_ = now + settings_.every.count();
  }
}

bool Governor::carry_on(const Limit& limit) {
  const Algorithm& numbers = limit.algorithm;
  if (numbers.kind() != written_.kind() || numbers.count() != written_.count() ||
      numbers.period() != written_.period())
    return false;
  const std::lock_guard lock(mutex_);
  const Duration old_period = std::exchange(settings_, limit.adaptive.value_or(Adaptive{})).every;
  reserve_ = limit.reserve;
  if (gradient_) {
    gradient_->reconfigure(span());
    follow_the_gradient();
  } else {
    count_ = std::clamp(count_.load(), span().floor, span().ceiling);
    next_step_ += (settings_.every - old_period).count();
  }
  return true;
}

void Governor::follow_the_load(Micros now) {
  const std::unique_lock lock(mutex_, std::try_to_lock);
  if (!lock || now < next_step_) return;
  const std::int64_t steps = (now - next_step_) / settings_.every.count() + 1;
  next_step_ += steps * settings_.every.count();
  count_ = follow_load(count_, span(), settings_, meter_(), steps);
}

/// Each count is a rule that the store keeps, so a large one has only three significant digits.
void Governor::follow_the_gradient() {
  const std::int64_t exact = gradient_ ? gradient_->limit() : 0;
  const std::int64_t unit = grain_of(exact);
  count_ = exact == span().ceiling ? exact : std::max(exact / unit * unit, span().floor);
}

void Governor::note_end(Micros now, Outcome outcome, Micros latency) {
  const std::int64_t in_flight = in_flight_--;
  if (outcome == Outcome::ignored || !gradient_) return;
  const std::lock_guard lock(mutex_);
  // Callers who are kept out of a reserve fill the limit with fewer calls.
  const std::int64_t limit = gradient_->limit();
  const std::int64_t open = std::max<std::int64_t>(limit - reserve_.high.of(limit) - reserve_.normal.of(limit), 1);
  const auto filled = static_cast<std::int64_t>(product(std::min(in_flight, open), limit) / open);
  gradient_->observe(now, outcome, latency, std::max(in_flight, filled));
  follow_the_gradient();
}

template <class Use>
void Trip::for_governors(Use use) const {
  for (std::uint32_t rest = limits_; rest != 0; rest &= rest - 1)
    use(*feedback_->governors[std::countr_zero(rest)]);
}

Trip::~Trip() {
  if (stage_ == Stage::running) for_governors([](Governor& governor) { governor.note_lost(); });
  if (stage_ == Stage::asking && probe_ != 0)
    feedback_->breaker->locked([&](Circuit& circuit) { circuit.withdraw(probe_); });
}

void Trip::granted(Micros go_at) {
  stage_ = Stage::running;
  go_at_ = go_at;
  for_governors([](Governor& governor) { governor.note_start(); });
}

void Trip::ended(Micros now, const Settlement* settlement) {
  stage_ = Stage::over;
  Outcome outcome = Outcome::ok;
  Micros latency = std::max<Micros>(now - go_at_, 0);
  if (settlement != nullptr) {
    outcome = settlement->unused ? Outcome::ignored : settlement->outcome;
    if (settlement->latency)
      latency = std::clamp(*settlement->latency, Duration::zero(), bounds::max_period).count();
  }
  if (feedback_->breaker)
    feedback_->breaker->locked([&](Circuit& circuit) { circuit.report(entered_, now, outcome, latency); });
  for_governors([&](Governor& governor) { governor.note_end(now, outcome, latency); });
}

}  // namespace weir::detail
