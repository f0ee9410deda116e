#pragma once

// For work that may block on Redis or a disk, and so stays off the event loops.

#include <condition_variable>
#include <cstdint>
#include <deque>
#include <functional>
#include <mutex>
#include <stop_token>
#include <thread>

namespace weir::server::admin {

/// Runs tasks in turn. Those that have not begun when it is destroyed are dropped.
class TaskThread {
 public:
  using Task = std::function<void(const std::stop_token&)>;

  TaskThread();
  /// False if too many are waiting.
  [[nodiscard]] bool post(Task task);

 private:
  void run(const std::stop_token& stop);

  std::mutex mutex_;
  std::condition_variable_any posted_;
  std::deque<Task> tasks_;
  std::jthread thread_;
};

/// Calls `tick` at once and then on each second, with the whole seconds since the first call. Late ones are
/// skipped.
std::jthread every_second(std::function<void(std::int64_t second, const std::stop_token&)> tick);

}  // namespace weir::server::admin
