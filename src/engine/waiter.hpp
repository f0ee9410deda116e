#pragma once

#include <exception>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <stop_token>

#include "engine/errand.hpp"
#include "weir/wait.hpp"

namespace weir::detail {

/// Takes one errand through the queue and any delay. Only the waiter ever charges for itself, so a grant and a
/// cancellation cannot cross.
class Waiter final : public Seat, public Sleeper, public std::enable_shared_from_this<Waiter> {
 public:
  Waiter(std::unique_ptr<Errand> errand, Wait wait, Scheduler& scheduler, Acquisition::Callback done);

  /// Asks once on this thread, so that waiters queue in the order of their calls.
  void begin();
  void abandon();

 private:
  enum class Stage : std::uint8_t { queueing, granted, ended, delivered };

  void call() override;
  void ring() override;
  void resume();

  void advance();
  void queue();
  [[nodiscard]] bool worth_waiting(const Attempt& attempt, Micros now, bool newcomer) const;
  void conclude(Permit permit);
  void sleep(Micros now, Micros length);
  void stop_sleeping();
  void stand_down();
  [[nodiscard]] Scheduler::Task resumption();

  std::mutex mutex_;
  std::unique_ptr<Errand> errand_;
  Scheduler& scheduler_;
  Acquisition::Callback done_;
  std::stop_token stop_;
  std::optional<std::stop_callback<std::function<void()>>> on_stop_;
  Scheduler::Task cancel_timer_;
  Micros deadline_;
  bool includes_delay_;
  Micros go_at_ = 0;
  Stage stage_ = Stage::queueing;
  bool asked_ = false;
  bool seated_ = false;
  Permit permit_;
  std::exception_ptr error_;
};

}  // namespace weir::detail
