#include "engine/waiter.hpp"

#include <algorithm>
#include <utility>

namespace weir::detail {
namespace {

/// Keeps timers clear of overflow. A waiter always has one, which also keeps an event loop running.
constexpr Duration longest_sleep = std::chrono::hours{24};

Micros deadline_of(Moment at, const Wait& wait) {
  const Duration until = std::clamp(wait.until.time_since_epoch(), Duration::zero(), Duration{never});
  const Duration timeout = std::min(wait.timeout, until - Duration{at.now + at.skew});
  return timeout >= bounds::max_time ? never : at.now + std::max<Micros>(timeout.count(), 0);
}

}  // namespace

Waiter::Waiter(std::unique_ptr<Errand> errand, Wait wait, Scheduler& scheduler, Acquisition::Callback done)
    : Seat(errand->priority),
      errand_(std::move(errand)),
      scheduler_(scheduler),
      done_(std::move(done)),
      stop_(std::move(wait.stop)),
      deadline_(deadline_of(errand_->time.read(), wait)),
      includes_delay_(wait.includes_delay) {}

void Waiter::begin() {
  const std::lock_guard lock(mutex_);
  advance();
  if (stage_ == Stage::ended) {
    scheduler_.post(resumption());
  } else if (stop_.stop_possible()) {
    on_stop_.emplace(stop_, [this] { call(); });
  }
}

void Waiter::abandon() {
  const std::lock_guard lock(mutex_);
  if (stage_ == Stage::delivered) return;
  stand_down();
  permit_.cancel();
}

void Waiter::call() {
  errand_->time.disarm(*this);
  ring();
}

void Waiter::ring() { scheduler_.post(resumption()); }

Scheduler::Task Waiter::resumption() {
  return [weak = weak_from_this()] {
    if (const auto waiter = weak.lock()) waiter->resume();
  };
}

void Waiter::resume() {
  std::unique_lock lock(mutex_);
  if (stage_ == Stage::delivered) return;
  advance();
  if (stage_ != Stage::ended) return;
  stand_down();
  const Acquisition::Callback done = std::move(done_);
  lock.unlock();
  done(std::move(permit_), error_);
}

void Waiter::advance() {
  if (stage_ == Stage::ended) return;
  stop_sleeping();
  if (stop_.stop_requested()) {
    permit_.cancel();
    permit_ = Permit();
    stage_ = Stage::ended;
    return;
  }
  try {
    if (stage_ == Stage::queueing) queue();
  } catch (...) {
    error_ = std::current_exception();
    stage_ = Stage::ended;
  }
  if (stage_ != Stage::granted) return;
  if (const Micros now = errand_->time.now(); now < go_at_) {
    sleep(now, go_at_ - now);
  } else {
    stage_ = Stage::ended;
  }
}

void Waiter::queue() {
  const Micros now = errand_->time.now();
  const Micros time_left = std::max<Micros>(deadline_ - now, 0);
  const Micros max_delay = includes_delay_ ? time_left : never;
  if (!std::exchange(asked_, true)) {  // most calls pass at once, and need not lock the room
    Attempt attempt = errand_->attempt(nullptr, max_delay);
    if (!worth_waiting(attempt, now, true)) return conclude(std::move(attempt.permit));
  }

  WaitRoom& room = errand_->room;
  const auto lock = room.lock();
  const bool newcomer = !seated_;
  seated_ = room.enter(*this);
  if (!seated_) return conclude(Permit(Ruling{.reason = Reason::overload}));
  Attempt attempt = errand_->attempt(this, max_delay);
  if (!worth_waiting(attempt, now, newcomer)) {
    room.leave(*this);
    seated_ = false;
    return conclude(std::move(attempt.permit));
  }
  // Only the first in a line watches the time. The others sleep until they are called or must give up.
  const bool first = room.stand_in_line(*this, attempt.line, attempt.cost);
  sleep(now, first ? std::min(attempt.recheck, time_left) : time_left);
}

bool Waiter::worth_waiting(const Attempt& attempt, Micros now, bool newcomer) const {
  if (!can_wait_for(attempt.permit.reason())) return false;
  if (deadline_ == never) return true;
  if (attempt.behind_others && !newcomer) return now < deadline_;  // see WaitRoom::Rank::cost_before
  return now < deadline_ && !attempt.too_late && attempt.permit.retry_after().count() <= deadline_ - now;
}

void Waiter::conclude(Permit permit) {
  permit_ = std::move(permit);
  const Micros delay = std::exchange(ruling_of(permit_).delay, Duration::zero()).count();
  stage_ = delay > 0 ? Stage::granted : Stage::ended;
  if (delay > 0) go_at_ = errand_->time.now() + delay;
}

void Waiter::sleep(Micros now, Micros length) {
  if (errand_->time.manual()) {
    errand_->time.arm(*this, now + length);
  } else {
    cancel_timer_ = scheduler_.after(std::min(Duration{length}, longest_sleep), resumption());
  }
}

void Waiter::stop_sleeping() {
  errand_->time.disarm(*this);
  if (cancel_timer_) std::exchange(cancel_timer_, nullptr)();
}

/// After this nothing calls the waiter, and it no longer touches its scheduler.
void Waiter::stand_down() {
  stage_ = Stage::delivered;
  on_stop_.reset();
  if (seated_) {
    const auto lock = errand_->room.lock();
    errand_->room.leave(*this);
  }
  stop_sleeping();
}

}  // namespace weir::detail
