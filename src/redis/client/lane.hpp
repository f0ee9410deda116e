#pragma once

#include <atomic>
#include <mutex>
#include <optional>
#include <string>
#include <thread>
#include <vector>

#include "redis/client/dialer.hpp"
#include "redis/client/pipeline.hpp"
#include "weir/later.hpp"

namespace weir::redis::transport {

class Router;

/// The way to one primary: a queue, a pipeline and a thread. Thread-safe.
///
/// One thread at a time, the driver, uses the pipeline. It is the lane's own, or briefly a caller that is about to
/// block anyway. A lane with no driver has nothing in its pipeline.
class Lane final : public detail::Outbox {
 public:
  Lane(Router& router, const Dialer& dialer, Workload& workload);
  Lane(const Lane&) = delete;
  Lane& operator=(const Lane&) = delete;
  ~Lane();

  /// Connects on this thread. Returns why it could not, in which case the lane is away. Call it before all else.
  std::optional<std::string> open(const Address& address);
  /// Turns to another primary, or to none.
  void aim(std::optional<Address> address);
  /// Gives every item its fate, and ends the thread.
  void stop();

  /// False if the lane takes nothing now.
  [[nodiscard]] bool push(const Item& item);
  void flush(bool may_block) override;
  [[nodiscard]] bool away() const { return away_; }

 private:
  enum class Driver : std::uint8_t { none, caller, own_thread };

  void summon(std::unique_lock<std::mutex>& lock);
  void drive_briefly(bool alone);
  void run();
  bool await_turn();
  void exchange();
  bool ask_to_be_woken();
  void finish_turn();

  // In lane_recovery.cpp.
  void lose_connection(const Broken& error);
  void reconnect();
  void go_away(const std::string& cause);
  void refuse_items();
  void probe();
  void turn_to(const std::optional<Address>& address);
  [[nodiscard]] std::string name() const { return "Redis at " + address_->text(); }

  Router& router_;
  const Dialer& dialer_;
  Workload& workload_;
  Bell work_;
  Bell company_;    ///< tells a driving caller that it is no longer alone
  Bell interrupt_;  ///< ends an attempt to connect

  std::mutex mutex_;
  std::vector<Item> queue_;
  Driver driver_ = Driver::none;
  bool wants_waking_ = false;
  bool caller_alone_ = true;  ///< nothing else has come since the last caller began to drive
  std::optional<Address> aim_;
  bool aim_changed_ = false;
  bool stopping_ = false;
  std::atomic<bool> away_ = false;  ///< written under the mutex

  // The driver's.
  Pipeline pipeline_;
  std::optional<Address> address_;
  struct Recovery {
    std::optional<Instant> since;
    std::string cause;  ///< of the outage, or of calls lost without one
    Steady::duration probe_pause{};
    bool rejection_logged = false;
  } recovery_;

  Departures delivering_;  ///< the own thread's
  std::thread thread_;
};

}  // namespace weir::redis::transport
