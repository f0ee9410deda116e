#include "engine/waiter.hpp"

#include <algorithm>
#include <utility>

namespace weir::detail {
namespace {

using Position = WaitRoom::Position;

/// Keeps timers clear of overflow. A waiter always has one, which also keeps an event loop running.
constexpr Duration longest_sleep = std::chrono::hours{24};

Micros deadline_of(Moment at, const Wait& wait) {
  const Duration until = std::clamp(wait.until.time_since_epoch(), Duration::zero(), Duration{never});
  const Duration timeout = std::min(wait.timeout, until - Duration{at.now + at.skew});
  return timeout >= bounds::max_time ? never : at.now + std::max<Micros>(timeout.count(), 0);
}

/// Only the front of a line watches the time. The others sleep until they are called or must give up. Kept places
/// may need all of a small limit, and then the one behind them must not spin.
Micros time_to_look(Position position, const Attempt& attempt) {
  constexpr Micros shortest_behind_kept_places = 5'000;
  if (position == Position::behind) return never;
  return position == Position::first ? attempt.recheck : std::max(attempt.recheck, shortest_behind_kept_places);
}

}  // namespace

Waiter::Waiter(std::unique_ptr<Errand> errand, Wait wait, Scheduler& scheduler, Acquisition::Callback done)
    : Seat(errand->priority, errand->returning),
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
  if (inquiry_) inquiry_->abandon();
  stand_down(Decision());
  permit_.cancel();
}

void Waiter::call() {
  called_ = true;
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
  stand_down(permit_);
  const Acquisition::Callback done = std::move(done_);
  lock.unlock();
  done(std::move(permit_), error_);
}

/// An answer that is on its way is waited for, since it may be a grant.
bool Waiter::give_up_if_stopped() {
  if (inquiry_ || !stop_.stop_requested()) return false;
  permit_.cancel();
  permit_ = Permit();
  stage_ = Stage::ended;
  return true;
}

void Waiter::advance() {
  if (stage_ == Stage::ended) return;
  stop_sleeping();
  if (give_up_if_stopped()) return;
  try {
    if (stage_ == Stage::queueing) errand_->shared ? queue_for_shared_store() : queue();
  } catch (...) {
    error_ = std::current_exception();
    stage_ = Stage::ended;
  }
  if (stage_ == Stage::ended || give_up_if_stopped()) return;
  if (stage_ != Stage::granted) return;
  if (const Micros now = errand_->time.now(); now < go_at_) {
    sleep(now, go_at_ - now);
  } else {
    stage_ = Stage::ended;
  }
}

void Waiter::queue() {
  const Micros now = errand_->time.now();
  if (++asks_ == 1 && !errand_->returning) {  // most calls pass at once, and need not lock the room
    Attempt attempt = errand_->attempt(nullptr, max_delay(now));
    if (!worth_waiting(attempt, now, true)) return conclude(std::move(attempt.permit));
  }

  WaitRoom& room = errand_->room;
  const auto lock = room.lock();
  const bool newcomer = !seated_;
  seated_ = room.enter(*this);
  if (!seated_) {
    room.leave(*this);
    return conclude(Permit(Ruling{.reason = Reason::overload}));
  }
  Attempt attempt = errand_->attempt(this, max_delay(now));
  if (!worth_waiting(attempt, now, newcomer)) {
    room.leave(*this);
    seated_ = false;
    return conclude(std::move(attempt.permit));
  }
  sleep_in_line(now, time_to_look(room.stand_in_line(*this, attempt.line, attempt.cost), attempt));
}

/// The room cannot stay locked while the store answers, so a waiter takes its number first and asks again
/// whenever its line may have changed meanwhile.
void Waiter::queue_for_shared_store() {
  if (asks_ == 0) {
    const auto lock = errand_->room.lock();
    const bool would_shed = errand_->room.full() && !errand_->returning;  // which is only for one that must wait
    seated_ = !would_shed && errand_->room.enter(*this);
  }
  do {
    if (!inquiry_) {
      inquire();
      if (!inquiry_->kept()) return inquiry_->notify(scheduler_, resumption());
    }
  } while (inquiry_->kept() && take_answer(*std::exchange(inquiry_, nullptr)) && !stop_.stop_requested());
}

void Waiter::inquire() {
  called_ = false;
  ++asks_;
  inquiry_ = errand_->inquire(seated_ ? this : nullptr, max_delay(errand_->time.now()));
  if (inquiry_->places.empty()) return;
  const auto lock = errand_->room.lock();
  for (const Inquiry::Place& place : inquiry_->places) errand_->room.on_empty(place.line, place.leave);
}

bool Waiter::take_answer(Inquiry& inquiry) {
  if (inquiry.error) std::rethrow_exception(inquiry.error);
  Attempt attempt{inquiry.setback, std::move(inquiry.permit)};
  // Callers who come together ask before any of them is in line, so only the second answer counts them all.
  const Micros now = errand_->time.now();
  const bool worth_it = worth_waiting(attempt, now, asks_ <= 2);
  WaitRoom& room = errand_->room;
  const auto lock = room.lock();
  if (worth_it && room.enter(*this)) {
    seated_ = true;
    const Position position = room.stand_in_line(*this, attempt.line, attempt.cost);
    const bool first = position == Position::first;
    if (called_ || (first ? !inquiry.first_in_line : asks_ == 1 && deadline_ != never)) return true;
    sleep_in_line(now, time_to_look(position, attempt));
    return false;
  }

  const std::span places = attempt.permit ? inquiry.places : std::span<Inquiry::Place>();
  for (const Inquiry::Place& place : places) room.on_empty(place.line, nullptr);
  room.leave(*this);
  seated_ = false;
  for (const Inquiry::Place& place : places) room.call_front(place.line, place.room);
  conclude(worth_it ? Permit(Ruling{.reason = Reason::overload}) : std::move(attempt.permit));
  return false;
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

void Waiter::sleep_in_line(Micros now, Micros at_most) {
  if (!std::exchange(queued_, true)) errand_->note_queued();
  sleep(now, std::min(at_most, time_left(now)));
}

void Waiter::stop_sleeping() {
  errand_->time.disarm(*this);
  if (cancel_timer_) std::exchange(cancel_timer_, nullptr)();
}

/// After this nothing calls the waiter, and it no longer touches its scheduler.
void Waiter::stand_down(const Decision& last) {
  stage_ = Stage::delivered;
  if (!error_) errand_->note_ended(last);
  on_stop_.reset();
  if (seated_) {
    const auto lock = errand_->room.lock();
    errand_->room.leave(*this);
  }
  stop_sleeping();
}

}  // namespace weir::detail
