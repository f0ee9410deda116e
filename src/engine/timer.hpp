#pragma once

#include <memory>
#include <utility>

#include "weir/wait.hpp"

namespace weir::detail {

/// A task for later that never runs once it is replaced or destroyed. A scheduler's own may, if it was already due.
/// Use it on the scheduler's thread.
class Timer {
 public:
  Timer() = default;
  Timer(const Timer&) = delete;
  Timer& operator=(const Timer&) = delete;
  ~Timer() { cancel(); }

  void set(Scheduler& scheduler, Duration delay, Scheduler::Task task) {
    cancel();
    task_ = std::make_shared<Scheduler::Task>(std::move(task));
    cancel_ = scheduler.after(delay, [wanted = std::weak_ptr(task_)] {
      if (const auto due = wanted.lock()) (*due)();
    });
  }

 private:
  void cancel() {
    if (cancel_) std::exchange(cancel_, nullptr)();
  }

  std::shared_ptr<Scheduler::Task> task_;
  Scheduler::Task cancel_;
};

}  // namespace weir::detail
