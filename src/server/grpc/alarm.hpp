#pragma once

#include <functional>
#include <utility>

#include "engine/timer.hpp"
#include "server/grpc/budgets.hpp"
#include "weir/wait.hpp"

namespace weir::server::grpc {

/// One timer for the earliest of many times. Asking for a later one costs a comparison.
class Alarm {
 public:
  Alarm(Scheduler& scheduler, std::function<void()> ring) : scheduler_(&scheduler), ring_(std::move(ring)) {}

  void ring_by(Instant time, Instant now) {
    if (time >= set_for_) return;
    set_for_ = time;
    timer_.set(*scheduler_, std::chrono::ceil<Duration>(time - now), [this] {
      set_for_ = Instant::max();
      ring_();
    });
  }

 private:
  Scheduler* scheduler_;
  std::function<void()> ring_;
  Instant set_for_ = Instant::max();
  detail::Timer timer_;
};

}  // namespace weir::server::grpc
