#include "system/timeline.hpp"

#include <algorithm>
#include <atomic>
#include <condition_variable>
#include <map>
#include <mutex>
#include <unordered_map>

#include "weir/bounds.hpp"
#include "weir/error.hpp"

namespace weir {

using detail::Micros;

struct ManualClock::State {
  using Alarms = std::multimap<Micros, detail::Sleeper*>;

  void move_to(Duration time) {
    if (time < Duration::zero() || time > bounds::max_time) throw Error("a clock runs from 1970 to 2090");
    now = time.count();
    ring_due();
  }

  void ring_due() {
    while (!alarms.empty() && alarms.begin()->first <= now) {
      detail::Sleeper* sleeper = alarms.begin()->second;
      forget(sleeper);
      sleeper->ring();
    }
    changed.notify_all();
  }

  void forget(detail::Sleeper* sleeper) {
    if (const auto found = sleepers.extract(sleeper)) alarms.erase(found.mapped());
  }

  std::atomic<Micros> now{0};
  std::atomic<Micros> skew{0};
  std::mutex mutex;
  std::condition_variable changed;
  Alarms alarms;
  std::unordered_map<detail::Sleeper*, Alarms::iterator> sleepers;
};

ManualClock::ManualClock(Time start) : state_(std::make_unique<State>()) { set(start); }
ManualClock::~ManualClock() = default;

Time ManualClock::now() const { return Time{Duration{state_->now}}; }

void ManualClock::advance(Duration by) {
  const std::lock_guard lock(state_->mutex);
  state_->move_to(Duration{state_->now} + std::min(by, 2 * bounds::max_time));
}

void ManualClock::set(Time time) {
  const std::lock_guard lock(state_->mutex);
  state_->move_to(time.time_since_epoch());
}

void ManualClock::step_wall_clock(std::chrono::milliseconds by) { state_->skew += Duration{by}.count(); }

void ManualClock::await_sleepers(std::size_t count) const {
  std::unique_lock lock(state_->mutex);
  state_->changed.wait(lock, [&] { return state_->sleepers.size() == count; });
}

namespace detail {

Moment Timeline::read_manual() const noexcept { return {manual_->state_->now, manual_->state_->skew}; }

void Timeline::resume_from(Moment saved) {
  shift_ = 0;
  const Moment moment = read();
  const Micros wall_went_back = std::max<Micros>(saved.now + saved.skew - moment.now - moment.skew, 0);
  shift_ = moment.skew - saved.skew + (wall_went_back + 999) / 1000 * 1000;
}

void Timeline::arm(Sleeper& sleeper, Micros time) const {
  auto& state = *manual_->state_;
  const std::lock_guard lock(state.mutex);
  state.forget(&sleeper);
  state.sleepers.emplace(&sleeper, state.alarms.emplace(time - shift_, &sleeper));
  state.ring_due();
}

void Timeline::disarm(Sleeper& sleeper) const {
  if (manual_ == nullptr) return;
  auto& state = *manual_->state_;
  const std::lock_guard lock(state.mutex);
  state.forget(&sleeper);
  state.changed.notify_all();
}

}  // namespace detail
}  // namespace weir
