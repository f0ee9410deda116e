#pragma once

// Going on when the system has no more memory or descriptors to give.

#include <atomic>
#include <exception>
#include <string_view>

namespace weir::server {

/// Memory that is set aside, and handed out when an allocation would fail. So the work in hand can finish, while
/// the server takes on less. A process has one at most.
class MemoryReserve {
 public:
  MemoryReserve();
  MemoryReserve(const MemoryReserve&) = delete;
  MemoryReserve& operator=(const MemoryReserve&) = delete;
  ~MemoryReserve();

  /// Sets aside again what it can, and logs when a shortage begins and ends. Call it now and then.
  void refill();
  /// Whether over half of it has been handed out.
  static bool running_out() { return low.load(std::memory_order_relaxed); }

  /// Once it has all been handed out, a thread waits for others to free memory. While this lives, its thread's
  /// allocations fail instead. For work that survives that, or holds a lock that those others need.
  class Impatient {
   public:
    Impatient();
    Impatient(const Impatient&) = delete;
    Impatient& operator=(const Impatient&) = delete;
    ~Impatient();
  };

  /// While it lives, its thread's allocations fail instead. For large work that can be tried again.
  class Withheld {
   public:
    Withheld();
    Withheld(const Withheld&) = delete;
    Withheld& operator=(const Withheld&) = delete;
    ~Withheld();
  };

 private:
  static void hand_out();

  static inline std::atomic<bool> low = false;
  Impatient owner_;  ///< the thread that refills it
  bool reported_ = false;
};

/// Whether the process can open no more files or sockets.
bool out_of_descriptors();

/// What an error says, in words that a user knows.
const char* cause_of(const std::exception& error);

void log_failure(std::string_view of_what, const std::exception& error) noexcept;

/// For work whose failure must not end its thread. It never waits for memory. False if it threw, which is logged.
template <class Work>
bool survive(std::string_view what, Work&& work) {
  const MemoryReserve::Impatient impatient;
  try {
    work();
    return true;
  } catch (const std::exception& error) {
    log_failure(what, error);
    return false;
  }
}

}  // namespace weir::server
