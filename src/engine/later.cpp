#include "weir/later.hpp"

#include <algorithm>

namespace weir {
namespace {

constinit thread_local Batch* outermost = nullptr;

}  // namespace

Batch::Batch() : outer_(outermost) {
  if (outer_ == nullptr) outermost = this;
}

Batch::~Batch() {
  if (outer_ != nullptr) return;
  flush(nullptr);
  outermost = nullptr;
}

void Batch::flush_now() {
  if (outermost != nullptr) outermost->flush(nullptr);
}

void Batch::flush_soon(detail::Outbox& outbox) {
  if (outermost == nullptr) return outbox.flush(false);
  if (std::ranges::count(outermost->outboxes_, &outbox) == 0) outermost->outboxes_.push_back(&outbox);
}

/// An answer can lead to another call, so outboxes may be added meanwhile.
void Batch::flush(detail::Promise* awaited) {
  while (!outboxes_.empty()) {
    detail::Outbox* outbox = outboxes_.back();
    outboxes_.pop_back();
    outbox->flush(awaited != nullptr && outboxes_.empty() && !awaited->kept());
  }
}

namespace detail {

void Promise::keep() {
  if (then) return std::exchange(then, nullptr)();
  std::unique_lock lock(mutex_);
  kept_ = true;
  if (abandoned_) {
    lock.unlock();
    permit.cancel();
    return;
  }
  if (scheduler_ != nullptr) post_task();
  lock.unlock();
  changed_.notify_one();
}

bool Promise::kept() {
  const std::lock_guard lock(mutex_);
  return kept_;
}

void Promise::wait() {
  if (kept()) return;
  if (outermost != nullptr) outermost->flush(this);
  std::unique_lock lock(mutex_);
  changed_.wait(lock, [&] { return kept_; });
}

void Promise::notify(Scheduler& scheduler, Scheduler::Task task) {
  const std::lock_guard lock(mutex_);
  scheduler_ = &scheduler;
  task_ = std::move(task);
  if (kept_) return post_task();
  keep_running_ = scheduler.keep_running();
}

void Promise::post_task() {
  scheduler_->post([self = shared_from_this()] {
    std::unique_lock lock(self->mutex_);
    const Scheduler::Task task = std::exchange(self->task_, nullptr);
    lock.unlock();
    if (task) task();
  });
  keep_running_.reset();
}

void Promise::abandon() {
  std::unique_lock lock(mutex_);
  abandoned_ = true;
  const Scheduler::Task unwanted = std::exchange(task_, nullptr);
  keep_running_.reset();
  if (!kept_) return;
  lock.unlock();
  permit.cancel();
}

}  // namespace detail
}  // namespace weir
