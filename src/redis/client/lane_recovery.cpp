// A lane without a connection. At first items wait while it reconnects. If that fails, or Redis has been too slow,
// the lane is away: it takes no items, and probes until Redis is back.

#include <algorithm>

#include "redis/client/lane.hpp"
#include "redis/client/router.hpp"

namespace weir::redis::transport {
namespace {

using std::chrono::milliseconds;

/// However long the timeout, a server that turns connections away for this long is away.
constexpr milliseconds longest_refusal{250};
constexpr Steady::duration first_probe_pause = milliseconds{100};
constexpr Steady::duration longest_probe_pause = milliseconds{500};

}  // namespace

void Lane::lose_connection(const Broken& error) {
  const std::size_t unanswered = pipeline_.detach();
  pipeline_.departures.doubt = true;
  if (dynamic_cast<const TimedOut*>(&error) != nullptr && !pipeline_.retiring()) return go_away(error.what());
  if (unanswered > 0) recovery_.cause = error.what();
}

void Lane::reconnect() {
  const Instant start = Steady::now();
  pipeline_.expire_unsent(start);
  pipeline_.evict([&](const Item& item) { return !item.asking && router_.lane_of(item.parcel->tag) != this; });
  if (!pipeline_.departures.empty()) return;

  if (!recovery_.since) recovery_.since = start;
  const Instant deadline = std::min(pipeline_.first_unsent_deadline(), *recovery_.since + workload_.timeout);
  try {
    pipeline_.attach(dialer_.dial(*address_, {deadline, &interrupt_}));
    if (!recovery_.cause.empty()) {
      workload_.journal.warn_rarely("lost", name() + " left calls unanswered: " + recovery_.cause);
    }
    recovery_ = {};
  } catch (const Interrupted&) {
    return;
  } catch (const Broken& error) {
    const Instant now = Steady::now();
    const Instant next_try = now + workload_.pause();
    const Steady::duration tried = now - *recovery_.since;
    if (tried >= longest_refusal || (next_try >= deadline && tried >= workload_.timeout / 2)) {
      return go_away(error.what());
    }
    router_.doubt();
    (void)interrupt_.wait(std::min(next_try, deadline));
  }
}

void Lane::go_away(const std::string& cause) {
  refuse_items();
  pipeline_.departures.doubt = true;
  recovery_ = {};
  recovery_.cause = cause;
  recovery_.probe_pause = first_probe_pause;
  workload_.journal.warn(name() + " is away: " + cause);
}

void Lane::refuse_items() {
  {
    const std::lock_guard lock(mutex_);
    away_ = true;
    pipeline_.add(queue_);
  }
  router_.note_reach();
  pipeline_.refuse_unsent();
}

void Lane::probe() {
  const Steady::duration pause = recovery_.probe_pause;
  recovery_.probe_pause = std::clamp(pause * 5 / 4, first_probe_pause, longest_probe_pause);
  if (interrupt_.wait(Steady::now() + pause)) return;
  router_.doubt();
  try {
    const Steady::duration silence = std::max<Steady::duration>(workload_.timeout, longest_probe_pause);
    std::unique_ptr<Connection> connection =
        dialer_.dial(*address_, {.interrupt = &interrupt_, .longest_silence = silence});
    // A Redis that answers, but too slowly, would only hold callers up again.
    check_scripting(*connection, {Steady::now() + workload_.timeout, &interrupt_});
    pipeline_.attach(std::move(connection));
  } catch (const Rejected& error) {
    if (recovery_.cause != error.what() && !std::exchange(recovery_.rejection_logged, true)) {
      workload_.journal.warn(name() + " is still away: " + error.what());
    }
    return;
  } catch (const std::exception&) {
    return;
  }
  recovery_ = {};
  workload_.journal.note(name() + " is back");
  const std::lock_guard lock(mutex_);
  away_ = false;
  router_.note_reach();
}

/// With the mutex held.
void Lane::turn_to(const std::optional<Address>& address) {
  pipeline_.retire();
  // Behind Sentinels an outage lasts until the new primary answers. A Cluster's lane starts afresh.
  if (dialer_.url().deployment != Deployment::sentinel) away_ = false;
  router_.note_reach();
  address_ = address;
  recovery_ = {};
}

}  // namespace weir::redis::transport
