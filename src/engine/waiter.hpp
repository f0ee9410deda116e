#pragma once

#include <algorithm>
#include <atomic>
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
  [[nodiscard]] bool give_up_if_stopped();
  [[nodiscard]] Micros time_left(Micros now) const { return std::max<Micros>(deadline_ - now, 0); }
  [[nodiscard]] Micros max_delay(Micros now) const { return includes_delay_ ? time_left(now) : never; }
  void queue();
  void queue_for_shared_store();
  void inquire();
  /// True if it must ask again at once.
  bool take_answer(Inquiry& inquiry);
  [[nodiscard]] bool worth_waiting(const Attempt& attempt, Micros now, bool newcomer) const;
  void conclude(Permit permit);
  void sleep(Micros now, Micros length);
  void sleep_in_line(Micros now, Micros at_most);
  void stop_sleeping();
  void stand_down(const Decision& last);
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
  int asks_ = 0;
  bool seated_ = false;
  bool queued_ = false;
  Permit permit_;
  std::exception_ptr error_;

  // For a shared store:
  std::shared_ptr<Inquiry> inquiry_;  ///< that has yet to be answered
  std::atomic<bool> called_{false};   ///< since it last asked
};

}  // namespace weir::detail
