#include <condition_variable>
#include <mutex>
#include <optional>
#include <utility>

#include "engine/waiter.hpp"
#include "weir/wait.hpp"

namespace weir {
namespace {

/// Runs one waiter on the thread that it blocks. All of a waiter's tasks are alike, so one place holds them.
class BlockingScheduler final : public Scheduler {
 public:
  void post(Task task) override { after(Duration::zero(), std::move(task)); }

  Task after(Duration delay, Task task) override {
    const std::lock_guard lock(mutex_);
    due_ = std::min(due_, Clock::now() + delay);
    task_ = std::move(task);
    changed_.notify_one();
    return [] {};
  }

  void run_next() {
    std::unique_lock lock(mutex_);
    while (Clock::now() < due_) changed_.wait_until(lock, Clock::time_point(due_));
    due_ = Clock::time_point::max();
    const Task task = std::move(task_);
    lock.unlock();
    task();
  }

 private:
  using Clock = std::chrono::steady_clock;

  std::mutex mutex_;
  std::condition_variable changed_;
  Clock::time_point due_ = Clock::time_point::max();
  Task task_;
};

}  // namespace

Pending::~Pending() {
  if (waiter_) waiter_->abandon();
}

Acquisition::Acquisition(std::unique_ptr<detail::Errand> errand, Wait wait)
    : errand_(std::move(errand)), wait_(std::move(wait)) {}
Acquisition::Acquisition(Acquisition&&) noexcept = default;
Acquisition& Acquisition::operator=(Acquisition&&) noexcept = default;
Acquisition::~Acquisition() = default;

void Acquisition::launch(Scheduler& scheduler, Callback done, Pending& pending) {
  const auto waiter =
      std::make_shared<detail::Waiter>(std::move(errand_), std::move(wait_), scheduler, std::move(done));
  pending = Pending(waiter);
  waiter->begin();
}

Pending Acquisition::start(Scheduler& scheduler, Callback done) && {
  Pending pending;
  launch(scheduler, std::move(done), pending);
  return pending;
}

Permit Acquisition::get() && {
  errand_->blocking = true;
  BlockingScheduler scheduler;
  std::optional<Permit> result;
  std::exception_ptr failure;
  const Pending pending = std::move(*this).start(scheduler, [&](Permit permit, std::exception_ptr error) {
    result = std::move(permit);
    failure = std::move(error);
  });
  while (!result) {
    Batch::flush_now();
    scheduler.run_next();
  }
  if (failure) std::rethrow_exception(failure);
  return std::move(*result);
}

}  // namespace weir
