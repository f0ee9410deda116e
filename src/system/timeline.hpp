#pragma once

#include "system/system_time.hpp"
#include "weir/clock.hpp"
#include "weir/detail/kernel.hpp"

namespace weir::detail {

/// Something asleep on a manual clock.
class Sleeper {
 public:
  /// Called with the clock locked.
  virtual void ring() = 0;

 protected:
  ~Sleeper() = default;
};

/// The time that a store counts in: real or manual, and shifted to carry on from a snapshot.
class Timeline {
 public:
  explicit Timeline(ManualClock* clock) : manual_(clock) {}

  [[nodiscard, gnu::always_inline]] Moment read() const noexcept {
    const Moment moment = __builtin_expect(manual_ == nullptr, 1) != 0 ? system_moment() : read_manual();
    return {moment.now + shift_, moment.skew - shift_};
  }
  [[nodiscard]] Micros now() const noexcept { return read().now; }

  /// Makes this the timeline on which `saved` was read, as much later as the wall clock says.
  void resume_from(Moment saved);

  [[nodiscard]] bool manual() const { return manual_ != nullptr; }
  /// For a manual clock: rings `sleeper` once, at `time`, which may be now.
  void arm(Sleeper& sleeper, Micros time) const;
  void disarm(Sleeper& sleeper) const;

 private:
  [[nodiscard]] Moment read_manual() const noexcept;

  ManualClock* manual_;
  Micros shift_ = 0;
};

}  // namespace weir::detail
