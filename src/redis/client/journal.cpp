#include "redis/client/journal.hpp"

namespace weir::redis::transport {

void Journal::warn_rarely(std::string_view kind, std::string_view message) {
  {
    const std::lock_guard lock(mutex_);
    const Moment now = Steady::now();
    Moment& quiet_until = quiet_until_[std::string(kind)];
    if (now < quiet_until) return;
    quiet_until = now + std::chrono::seconds{10};
  }
  warn(message);
}

void Journal::write(Severity severity, std::string_view message) const {
  try {
    log_(severity, message);
  } catch (...) {  // NOLINT(bugprone-empty-catch): a log that fails has nowhere to say so
  }
}

}  // namespace weir::redis::transport
