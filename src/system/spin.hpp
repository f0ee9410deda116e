#pragma once

#include <atomic>
#include <chrono>
#include <thread>

namespace weir::detail {

/// Waits longer each time: first by spinning, which lets a rival finish a run of calls with the cache line to
/// itself, then by giving up the core, in case the rival is not running.
class Backoff {
 public:
  [[gnu::noinline]] void wait() noexcept {
    if (++rounds_ <= 4) {
      for (unsigned spins = 16U << rounds_; spins > 0; --spins) relax();
    } else if (rounds_ <= 20) {
      std::this_thread::yield();
    } else {
      std::this_thread::sleep_for(std::chrono::microseconds{50});
    }
  }

 private:
  static void relax() {
#ifdef __x86_64__
    __builtin_ia32_pause();
#else
    std::atomic_signal_fence(std::memory_order_seq_cst);
#endif
  }

  unsigned rounds_ = 0;
};

/// For sections of a few microseconds at most.
class SpinLock {
 public:
  bool try_lock() {
    return !held_.load(std::memory_order_relaxed) && !held_.exchange(true, std::memory_order_acquire);
  }
  void lock() {
    for (Backoff backoff; !try_lock();) backoff.wait();
  }
  void unlock() { held_.store(false, std::memory_order_release); }

 private:
  std::atomic<bool> held_{false};
};

}  // namespace weir::detail
