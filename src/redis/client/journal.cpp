#include "redis/client/journal.hpp"

namespace weir::redis::transport {

void Journal::warn_rarely(std::string_view kind, std::string_view message) {
  {
    const std::lock_guard lock(mutex_);
    const Instant now = Steady::now();
    Instant& quiet_until = quiet_until_[std::string(kind)];
    if (now < quiet_until) return;
    quiet_until = now + std::chrono::seconds{10};
  }
  warn(message);
}

void Journal::note_latency(Steady::duration length) {
  const std::lock_guard lock(mutex_);
  latency_.add(std::chrono::ceil<Duration>(length));
}

Histogram Journal::latency() const {
  const std::lock_guard lock(mutex_);
  return latency_;
}

void Journal::note_reach(const std::function<bool()>& whole) {
  const std::lock_guard lock(mutex_);
  const Instant now = Steady::now();
  past_outages_ += now - outage_since_.value_or(now);
  outage_since_ = whole() ? std::nullopt : std::optional(now);
}

Duration Journal::degraded_time() const {
  const std::lock_guard lock(mutex_);
  const Instant now = Steady::now();
  return std::chrono::floor<Duration>(past_outages_ + (now - outage_since_.value_or(now)));
}

void Journal::write(Severity severity, std::string_view message) const {
  try {
    log_(severity, message);
  } catch (...) {  // NOLINT(bugprone-empty-catch): a log that fails has nowhere to say so
  }
}

}  // namespace weir::redis::transport
