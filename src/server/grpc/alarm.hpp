#pragma once

#include <functional>
#include <memory>
#include <utility>

#include "server/grpc/budgets.hpp"
#include "weir/wait.hpp"

namespace weir::server::grpc {

/// One timer for the earliest of many times. Asking for a later one costs a comparison.
class Alarm {
 public:
  Alarm(Scheduler& scheduler, std::function<void()> ring) : scheduler_(&scheduler), ring_(std::move(ring)) {}
  Alarm(const Alarm&) = delete;
  Alarm& operator=(const Alarm&) = delete;
  ~Alarm() { cancel_(); }

  void ring_by(Instant time, Instant now) {
    if (time >= set_for_) return;
    set_for_ = time;
    cancel_();
    cancel_ = scheduler_->after(std::chrono::ceil<Duration>(time - now), [alive = std::weak_ptr(self_)] {
      if (const auto alarm = alive.lock()) {
        (*alarm)->set_for_ = Instant::max();
        (*alarm)->ring_();
      }
    });
  }

 private:
  Scheduler* scheduler_;
  std::function<void()> ring_;
  Instant set_for_ = Instant::max();
  Scheduler::Task cancel_ = [] {};
  std::shared_ptr<Alarm*> self_ = std::make_shared<Alarm*>(this);  ///< a cancelled timer may still run
};

}  // namespace weir::server::grpc
