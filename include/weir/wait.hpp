#pragma once

#include <chrono>
#include <coroutine>
#include <exception>
#include <functional>
#include <memory>
#include <stop_token>
#include <utility>

#include "weir/clock.hpp"
#include "weir/permit.hpp"

namespace weir {

/// How long a call will wait, and what may stop it: `500ms`, a deadline, `stop`, or `{500ms, stop}`.
struct Wait {
  // NOLINTBEGIN(google-explicit-constructor)
  Wait() = default;
  Wait(std::stop_token token) : stop(std::move(token)) {}
  template <class Rep, class Ratio>
  Wait(std::chrono::duration<Rep, Ratio> at_most, std::stop_token token = {})
      : timeout(detail::to_duration(at_most)), stop(std::move(token)) {}
  template <class Clock, class Length>
  Wait(std::chrono::time_point<Clock, Length> deadline, std::stop_token token = {})
      : Wait(std::chrono::duration<long double>(deadline.time_since_epoch()) - Clock::now().time_since_epoch(),
             std::move(token)) {}
  /// By the limiter's own clock, which may be a manual one.
  Wait(Time deadline, std::stop_token token = {}) : until(deadline), stop(std::move(token)) {}
  // NOLINTEND(google-explicit-constructor)

  Duration timeout = forever;
  Time until = Time::max();
  std::stop_token stop;
  /// If false, only time in the queue counts, and a leaky bucket's delay is sat out however long it is.
  bool includes_delay = true;
};

/// The caller's executor and timer. weir/asio.hpp has one for Asio.
class Scheduler {
 public:
  using Task = std::function<void()>;

  virtual ~Scheduler() = default;
  /// Runs `task` soon, never inside this call. It is called from any thread.
  virtual void post(Task task) = 0;
  /// Runs `task` after `delay`, never inside this call, and returns a function that cancels it.
  /// A cancelled task that runs all the same does no harm.
  virtual Task after(Duration delay, Task task) = 0;
  /// A post() is to come from another thread. A loop that ends when it has no work must go on while this lives.
  virtual std::shared_ptr<void> keep_running() { return nullptr; }
};

namespace detail {
class Errand;
class Waiter;
}  // namespace detail

/// A wait in progress. Destroying it leaves the queue; do that on the scheduler's thread, and its callback is then
/// not called. Like an Acquisition, it must not outlive its limiter or engine.
class Pending {
 public:
  Pending() = default;
  explicit Pending(std::shared_ptr<detail::Waiter> waiter) : waiter_(std::move(waiter)) {}
  Pending(Pending&&) noexcept = default;
  Pending& operator=(Pending&& other) noexcept {
    const Pending old(std::exchange(waiter_, std::move(other.waiter_)));
    return *this;
  }
  ~Pending();

 private:
  std::shared_ptr<detail::Waiter> waiter_;
};

/// An acquire that has not begun. It takes its place in the queue at get(), start() or co_await.
class [[nodiscard]] Acquisition {
 public:
  /// `error` is set when new rules leave the request undecidable while it waits.
  using Callback = std::function<void(Permit permit, std::exception_ptr error)>;
  class Awaiter;

  Acquisition(std::unique_ptr<detail::Errand> errand, Wait wait);
  Acquisition(Acquisition&&) noexcept;
  Acquisition& operator=(Acquisition&&) noexcept;
  ~Acquisition();

  /// Blocks this thread.
  Permit get() &&;
  /// `done` runs once, on `scheduler`, which must last until then or until the result is destroyed.
  [[nodiscard]] Pending start(Scheduler& scheduler, Callback done) &&;
  /// `co_await limiter.async_acquire().on(scheduler)` resumes on `scheduler`.
  Awaiter on(Scheduler& scheduler) &&;

 private:
  /// Fills `pending` before anything can call `done`.
  void launch(Scheduler& scheduler, Callback done, Pending& pending);

  std::unique_ptr<detail::Errand> errand_;
  Wait wait_;
};

class [[nodiscard]] Acquisition::Awaiter {
 public:
  Awaiter(Acquisition acquisition, Scheduler& scheduler)
      : acquisition_(std::move(acquisition)), scheduler_(&scheduler) {}

  static bool await_ready() noexcept { return false; }
  void await_suspend(std::coroutine_handle<> coroutine) {
    auto resume = [this, coroutine](Permit permit, std::exception_ptr error) {
      permit_ = std::move(permit);
      error_ = std::move(error);
      coroutine.resume();
    };
    acquisition_.launch(*scheduler_, resume, pending_);
  }
  Permit await_resume() {
    if (error_) std::rethrow_exception(error_);
    return std::move(permit_);
  }

 private:
  Acquisition acquisition_;
  Scheduler* scheduler_;
  Permit permit_;
  std::exception_ptr error_;
  Pending pending_;
};

inline Acquisition::Awaiter Acquisition::on(Scheduler& scheduler) && { return {std::move(*this), scheduler}; }

}  // namespace weir
