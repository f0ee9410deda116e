#include "system/system_time.hpp"

#include <atomic>
#include <cstdlib>
#include <ctime>
#include <fstream>
#include <mutex>
#include <string>

namespace weir::detail {
namespace {

using Nanos = std::int64_t;
constexpr Nanos millisecond = 1'000'000;

Nanos read_clock(clockid_t clock) {
  timespec time{};
  clock_gettime(clock, &time);
  return time.tv_sec * 1'000'000'000 + time.tv_nsec;
}

/// Wall clock minus boot clock. A reading that was interrupted is taken again.
Nanos wall_offset() {
  for (int tries = 0;; ++tries) {
    const Nanos before = read_clock(CLOCK_BOOTTIME);
    const Nanos wall = read_clock(CLOCK_REALTIME);
    const Nanos after = read_clock(CLOCK_BOOTTIME);
    if (after - before < 20'000 || tries == 100) return wall - after;
  }
}

/// How far the wall clock has been stepped since `origin` was taken. Slewing moves both clocks alike.
Micros wall_skew(Nanos boot, Nanos origin) {
  static std::atomic<Nanos> checked_at{0};
  static std::atomic<Nanos> skew{0};
  if (boot - checked_at.load(std::memory_order_relaxed) > 10 * millisecond) {
    checked_at.store(boot, std::memory_order_relaxed);
    const Nanos stepped = wall_offset() - origin;
    if (std::abs(stepped - skew) > 2 * millisecond) skew = stepped / millisecond * millisecond;
  }
  return skew.load(std::memory_order_relaxed) / 1000;
}

#ifdef __x86_64__

bool kernel_trusts_counter() {
  std::string source;
  std::ifstream("/sys/devices/system/clocksource/clocksource0/current_clocksource") >> source;
  return source == "tsc";
}

std::uint64_t read_counter() { return __builtin_ia32_rdtsc(); }

#else

bool kernel_trusts_counter() { return false; }
std::uint64_t read_counter() { return 0; }

#endif

/// Measures the counter against the system clock, for as long as the process runs.
class Calibration {
 public:
  /// Zero until two measurements in a row agree, so a suspend or a migration turns the counter off for a while.
  /// A little slow on purpose: reckoned time then never runs ahead, and each new anchor is a step forward.
  std::uint64_t scale(std::uint64_t counter, Nanos time) {
    if (time - time_.load(std::memory_order_relaxed) >= 5 * millisecond) measure(counter, time);
    return scale_.load(std::memory_order_relaxed);
  }

 private:
  void measure(std::uint64_t counter, Nanos time) {
    const std::unique_lock lock(mutex_, std::try_to_lock);
    if (!lock || time - time_ < 5 * millisecond) return;
    const Wide elapsed = (static_cast<Wide>(time - time_) << Anchor::fraction_bits) / 1000;
    const auto measured = static_cast<std::uint64_t>(counter > counter_ ? elapsed / (counter - counter_) : 0);
    const std::uint64_t tolerance = measured / 1024;
    const bool steady = measured + tolerance >= measured_ && measured <= measured_ + tolerance;
    scale_ = steady ? measured - tolerance : 0;
    measured_ = measured;
    counter_ = counter;
    time_ = time;
  }

  std::mutex mutex_;
  std::atomic<std::uint64_t> scale_{0};
  std::atomic<Nanos> time_{0};
  std::uint64_t counter_ = 0;
  std::uint64_t measured_ = 0;
};

constinit Calibration calibration;

}  // namespace

Moment read_system_clock() noexcept {
  static const Nanos origin = wall_offset();
  static const bool use_counter = kernel_trusts_counter();
  constexpr std::uint64_t uninterrupted_ticks = 1500;
  constexpr std::uint64_t anchor_micros = 250;

  const std::uint64_t before = use_counter ? read_counter() : 0;
  const Nanos boot = read_clock(CLOCK_BOOTTIME);
  const std::uint64_t after = use_counter ? read_counter() : 0;
  const Nanos time = boot + origin;
  const Moment moment{time / 1000, wall_skew(boot, origin)};

  const bool sharp = use_counter && after - before < uninterrupted_ticks;
  if (const std::uint64_t scale = sharp ? calibration.scale(after, boot) : 0; scale != 0) {
    thread_anchor = {.counter = after,
                     .span = (anchor_micros << Anchor::fraction_bits) / scale,
                     .scale = scale,
                     .fraction = (static_cast<std::uint64_t>(time % 1000) << Anchor::fraction_bits) / 1000,
                     .moment = moment};
  }
  return moment;
}

}  // namespace weir::detail
