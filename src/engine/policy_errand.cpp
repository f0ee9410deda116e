// An engine's requests that may wait.

#include <memory>
#include <mutex>
#include <utility>

#include "engine/engine_core.hpp"
#include "engine/errand.hpp"
#include "engine/owned_request.hpp"

namespace weir {
namespace detail {
namespace {

class PolicyErrand final : public Errand {
 public:
  PolicyErrand(EngineCore& core, const Request& request, Holder holder)
      : Errand(core.room(), core.timeline(), request.priority), core_(core), request_(request), holder_(holder) {
    shared = core.shared() != nullptr;
  }

  PolicyErrand(const PolicyErrand&) = delete;
  PolicyErrand& operator=(const PolicyErrand&) = delete;
  ~PolicyErrand() override { leave_queue(); }

  Attempt attempt(const Seat* seat, Micros max_delay) override {
    Order order{.terms = terms(max_delay)};
    Attempt attempt;
    Course course;
    const Judgement judgement = core_.acquire(request_.view(), order, course, attempt.permit, manner(seat));
    attempt.note(judgement, order.claims);
    keep(course);
    return attempt;
  }

  std::shared_ptr<Inquiry> inquire(const Seat* seat, Micros max_delay) override {
    Course course;
    std::shared_ptr<Inquiry> inquiry = core_.inquire(request_.view(), terms(max_delay), manner(seat), course);
    keep(course);
    return inquiry;
  }

  void note_queued() override {
    queue_ = course_.policy->queues;
    queued_at_ = time.now();
    ++queue_->waiters;
  }

  void note_ended(const Decision& decision) override {
    if (edition_ && !(returning && decision)) core_.count(request_.view(), course_, decision);
    if (!queue_) return;
    const std::shared_ptr<QueueCounts> queue = leave_queue();
    const std::lock_guard lock(queue->mutex);
    queue->waits.add(Duration{time.now() - queued_at_});
  }

 private:
  [[nodiscard]] Terms terms(Micros max_delay) const {
    return {.holder = holder_, .cancellable = true, .max_delay = max_delay};
  }
  [[nodiscard]] Manner manner(const Seat* seat) const {
    return {.counted = false, .blocking = blocking, .seat = seat};
  }

  void keep(const Course& course) {
    course_ = course;
    edition_ = course.policy->edition->shared_from_this();
  }

  std::shared_ptr<QueueCounts> leave_queue() {
    if (queue_) --queue_->waiters;
    return std::move(queue_);
  }

  EngineCore& core_;
  OwnedRequest request_;
  Holder holder_;
  Course course_;  ///< of its last try
  std::shared_ptr<const PolicySet> edition_;
  std::shared_ptr<QueueCounts> queue_;
  Micros queued_at_ = 0;
};

}  // namespace
}  // namespace detail

Acquisition Engine::async_acquire(const Request& request, Wait wait) {
  return {std::make_unique<detail::PolicyErrand>(*core_, request, detail::Holder::permit), std::move(wait)};
}

Acquisition Engine::async_acquire_again(const Request& request, Wait wait) {
  auto errand = std::make_unique<detail::PolicyErrand>(*core_, request, detail::Holder::permit);
  errand->returning = true;
  return {std::move(errand), std::move(wait)};
}

Acquisition Engine::async_decide(const Request& request, Wait wait) {
  return {std::make_unique<detail::PolicyErrand>(*core_, request, detail::Holder::ticket), std::move(wait)};
}

}  // namespace weir
