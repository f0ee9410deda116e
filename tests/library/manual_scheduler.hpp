#pragma once

#include <deque>
#include <exception>
#include <optional>
#include <stdexcept>
#include <utility>
#include <vector>

#include "weir/weir.hpp"

namespace weir::testing {

/// Runs waiters on the test's own thread, on a manual clock, so that their order can be seen.
class ManualScheduler final : public Scheduler {
 public:
  struct Call {
    std::optional<Permit> permit;
    std::exception_ptr error;
    Duration ended_at{};
    Pending pending;

    [[nodiscard]] bool waiting() const { return !permit; }
    [[nodiscard]] bool granted() const { return permit && permit->allowed(); }
  };

  explicit ManualScheduler(ManualClock& clock) : clock_(clock) {}

  void post(Task task) override { tasks_.push_back(std::move(task)); }
  Task after(Duration /*delay*/, Task /*task*/) override {
    throw std::logic_error("the manual clock is the timer");
  }

  Call& start(Acquisition acquisition) {
    Call& call = calls_.emplace_back();
    call.pending = std::move(acquisition).start(*this, [this, &call](Permit permit, std::exception_ptr error) {
      call.permit = std::move(permit);
      call.error = std::move(error);
      call.ended_at = clock_.now().time_since_epoch();
      ended.push_back(&call);
    });
    run();
    return call;
  }

  void run() {
    for (; !tasks_.empty(); ++tasks_run) {
      const Task task = std::move(tasks_.front());
      tasks_.pop_front();
      task();
    }
  }

  void advance(Duration by, Duration step = forever) {
    for (; by > Duration::zero(); by -= std::min(by, step)) {
      clock_.advance(std::min(by, step));
      run();
    }
  }

  std::vector<Call*> ended;
  std::size_t tasks_run = 0;

 private:
  ManualClock& clock_;
  std::deque<Task> tasks_;
  std::deque<Call> calls_;
};

}  // namespace weir::testing
