#pragma once

#include <atomic>
#include <condition_variable>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <mutex>
#include <optional>
#include <stop_token>
#include <string>
#include <thread>

#include "net/waiting.hpp"
#include "rules/alerts.hpp"

namespace weir::server::alerts {

/// Posts messages in order, on a thread of its own. Thread-safe.
class Webhook {
 public:
  static constexpr std::size_t most_queued = 2000;

  Webhook();
  Webhook(const Webhook&) = delete;
  Webhook& operator=(const Webhook&) = delete;
  /// Does not wait for what is unsent.
  ~Webhook();

  /// Messages that are waiting go to the new receiver too. With none, they are dropped.
  void aim(std::optional<rules::Alerts::Webhook> receiver);
  /// Never blocks. A full queue loses its oldest.
  void post(std::string json);

  [[nodiscard]] std::uint64_t delivered() const { return delivered_; }
  [[nodiscard]] std::uint64_t lost() const { return lost_; }

 private:
  struct Miss {
    std::string cause;
    bool worth_retrying;
  };

  void run(const std::stop_token& stop);
  void deliver(const std::string& json, std::unique_lock<std::mutex>& lock);
  [[nodiscard]] std::optional<Miss> try_once(const rules::Alerts::Webhook& receiver, const std::string& json) const;
  void lose(std::string_view cause);

  std::mutex mutex_;
  std::condition_variable_any changed_;
  std::optional<rules::Alerts::Webhook> receiver_;
  std::deque<std::string> queue_;
  std::atomic<std::uint64_t> delivered_ = 0;
  std::atomic<std::uint64_t> lost_ = 0;
  net::Bell interrupt_;
  std::jthread thread_;
};

}  // namespace weir::server::alerts
