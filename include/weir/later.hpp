#pragma once

#include <condition_variable>
#include <coroutine>
#include <exception>
#include <memory>
#include <mutex>
#include <type_traits>
#include <utility>
#include <vector>

#include "weir/item.hpp"
#include "weir/permit.hpp"
#include "weir/wait.hpp"

namespace weir {

namespace detail {

/// An answer that a store has yet to give. The store fills it in, and then calls keep() once.
class Promise : public std::enable_shared_from_this<Promise> {
 public:
  void keep();

  [[nodiscard]] bool kept();
  void wait();
  void notify(Scheduler& scheduler, Scheduler::Task task);
  /// Nobody wants the answer, so a grant goes back.
  void abandon();

  Permit permit{Ruling{}};
  bool ok = false;
  Statement statement;
  std::exception_ptr error;
  /// For the store itself, which nobody then waits for: runs in place of being kept.
  std::function<void()> then;

 private:
  void post_task();

  std::mutex mutex_;
  std::condition_variable changed_;
  bool kept_ = false;
  bool abandoned_ = false;
  Scheduler* scheduler_ = nullptr;
  Scheduler::Task task_;
  std::shared_ptr<void> keep_running_;
};

/// Where calls to a store gather until they are sent.
class Outbox {
 public:
  /// If `may_block`, this thread may do the sending and reading itself, which saves waking another.
  virtual void flush(bool may_block) = 0;

 protected:
  ~Outbox() = default;
};

}  // namespace detail

/// The result of a call that has been made, and whose answer may still be on its way from the store. `Value` is
/// Permit, Decision, Statement or bool. Destroying it does not undo the call, except that an unclaimed permit is
/// cancelled. It must not outlive its engine.
template <class Value>
class [[nodiscard]] Later {
 public:
  class Awaiter;

  Later() = default;
  explicit Later(Value value) : value_(std::move(value)) {}
  /// Holds what `make` returns, without a copy; see detail::ruling_of.
  template <class Make>
  Later(std::in_place_t /*tag*/, Make make) : value_(make()) {}
  explicit Later(std::shared_ptr<detail::Promise> promise) : promise_(std::move(promise)) {}
  Later(Later&&) noexcept = default;
  Later& operator=(Later&& other) noexcept {
    std::swap(value_, other.value_);
    promise_.swap(other.promise_);
    return *this;
  }
  ~Later() {
    if (promise_) promise_->abandon();
  }

  /// Always true with a MemoryStore.
  [[nodiscard]] bool ready() const { return !promise_ || promise_->kept(); }

  /// The value, if it came with the call, as it always does from a MemoryStore. Otherwise null.
  [[nodiscard]] Value* immediate() { return promise_ ? nullptr : &value_; }

  /// Blocks until ready. Throws what the blocking form of the call would.
  Value get() && {
    if (!promise_) return std::move(value_);
    const auto promise = std::move(promise_);
    promise->wait();
    if (promise->error) std::rethrow_exception(promise->error);
    if constexpr (std::is_same_v<Value, bool>) {
      return promise->ok;
    } else if constexpr (std::is_same_v<Value, Statement>) {
      return std::move(promise->statement);
    } else {
      return std::move(promise->permit);
    }
  }

  /// Runs `task` on `scheduler` once this is ready, unless it is first destroyed on the scheduler's thread. If it
  /// is ready already, it returns false and does nothing. Call it once at most.
  [[nodiscard]] bool when_ready(Scheduler& scheduler, Scheduler::Task task) {
    if (ready()) return false;
    std::shared_ptr(promise_)->notify(scheduler, std::move(task));  // the task may destroy this at once
    return true;
  }

  /// `co_await engine.async_peek(request).on(scheduler)` resumes on `scheduler` if it has to wait.
  Awaiter on(Scheduler& scheduler) && { return {std::move(*this), scheduler}; }

 private:
  Value value_{};
  std::shared_ptr<detail::Promise> promise_;
};

template <class Value>
class [[nodiscard]] Later<Value>::Awaiter {
 public:
  Awaiter(Later later, Scheduler& scheduler) : later_(std::move(later)), scheduler_(&scheduler) {}

  [[nodiscard]] bool await_ready() const { return later_.ready(); }
  bool await_suspend(std::coroutine_handle<> coroutine) {
    return later_.when_ready(*scheduler_, [coroutine] { coroutine.resume(); });
  }
  Value await_resume() { return std::move(later_).get(); }

 private:
  Later later_;
  Scheduler* scheduler_;
};

/// While one lives, this thread's asynchronous calls gather, and go to the store together when it ends. Waiting
/// for an answer sends them too. It must not span a co_await.
class Batch {
 public:
  Batch();
  Batch(const Batch&) = delete;
  Batch& operator=(const Batch&) = delete;
  ~Batch();

  /// Sends what this thread's batch has gathered so far, if it has one.
  static void flush_now();
  /// For a store: flushes `outbox` when this thread's batch ends, or now if it has none.
  static void flush_soon(detail::Outbox& outbox);

 private:
  friend class detail::Promise;
  void flush(detail::Promise* awaited);

  Batch* outer_;
  std::vector<detail::Outbox*> outboxes_;
};

}  // namespace weir
