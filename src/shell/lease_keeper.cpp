#include "shell/lease_keeper.hpp"

#include <algorithm>
#include <utility>

#include "server/failure.hpp"
#include "shell/say.hpp"

namespace weir::shell {

using namespace std::chrono_literals;
using net::Instant;
using net::Steady;

LeaseKeeper::LeaseKeeper(const Remote& remote, const Answer& grant, bool minds_loss)
    : remote_(&remote), ticket_(grant.ticket), lease_(grant.lease), minds_loss_(minds_loss) {}

void LeaseKeeper::start() {
  if (!ticket_.empty()) thread_ = net::start_thread("weir-lease", [this] { keep_renewing(); });
}

void LeaseKeeper::keep_renewing() {
  // Even a long lease is renewed often, so that its loss is soon known.
  const Duration period = std::clamp<Duration>(lease_ / 3, 10ms, 10s);
  Instant renewed = Steady::now();
  bool doubted = false;
  for (Instant next = renewed + period; !stopping_.wait(next);) {
    const Instant asked = Steady::now();
    try {
      const net::Patience patience{asked + std::max<Duration>(period, 1s), &stopping_};
      if (!remote_->call("renew", {}, Query().add("ticket", ticket_), patience).yes) return report_loss();
      renewed = asked;
      doubted = false;
      next = asked + period;
    } catch (const server::Failure& failure) {
      if (minds_loss_ && Steady::now() > renewed + lease_ && !std::exchange(doubted, true)) {
        say(std::string("the lease may be lost, and the command goes on: ") + failure.what());
      }
      next = asked + std::min<Duration>(period, 1s);
    } catch (const net::Interrupted&) {
      return;
    }
  }
}

void LeaseKeeper::report_loss() {
  if (std::exchange(minds_loss_, false)) say("the lease was lost, so the command's slot may have gone to another");
}

void LeaseKeeper::stop() {
  stopping_.ring();
  if (thread_.joinable()) thread_.join();
}

void LeaseKeeper::release(Query settlement) {
  stop();
  if (ticket_.empty()) return;
  try {
    if (!remote_->call("release", {}, settlement.add("ticket", ticket_)).yes) report_loss();
  } catch (const server::Failure& failure) {
    if (minds_loss_) say(std::string("the slot stays taken until its lease ends: ") + failure.what());
  }
}

}  // namespace weir::shell
