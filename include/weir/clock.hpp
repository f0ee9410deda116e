#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>

namespace weir {

using Duration = std::chrono::microseconds;
using Time = std::chrono::sys_time<Duration>;

inline constexpr Duration forever = Duration::max();

namespace detail {

class Timeline;

/// Rounds up to whole microseconds, and saturates where a cast would overflow.
template <class Rep, class Ratio>
constexpr Duration to_duration(std::chrono::duration<Rep, Ratio> length) {
  const std::chrono::duration<double> seconds = length;
  if (!(seconds.count() < 1e12)) return forever;
  if (seconds.count() < -1e12) return -forever;
  if constexpr (std::chrono::treat_as_floating_point_v<Rep>) {
    return std::chrono::round<Duration>(length);  // 0.1s is a hair above a tenth, and means a tenth
  } else {
    return std::chrono::ceil<Duration>(length);
  }
}

}  // namespace detail

/// A clock that moves only when told to. Moving it wakes the waiters that are then due.
/// It must outlive whatever it is given to. Thread-safe.
class ManualClock {
 public:
  explicit ManualClock(Time start = Time{});
  ~ManualClock();
  ManualClock(const ManualClock&) = delete;
  ManualClock& operator=(const ManualClock&) = delete;

  [[nodiscard]] Time now() const;
  void advance(Duration by);
  /// May go backwards, which refills no rate limit.
  void set(Time time);
  /// Steps the time of day, as an operator or NTP might, while no real time passes.
  void step_wall_clock(std::chrono::milliseconds by);

  /// Blocks until exactly `count` waiters are asleep on this clock, so that a test never has to sleep.
  void await_sleepers(std::size_t count) const;

 private:
  friend class detail::Timeline;
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace weir
