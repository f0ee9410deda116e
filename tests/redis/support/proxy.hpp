#pragma once

#include <atomic>
#include <chrono>
#include <cstdint>
#include <list>
#include <mutex>
#include <string>
#include <thread>

#include "redis/support/process.hpp"

namespace weir::testing {

/// A faulty network between its own loopback port and another. Thread-safe.
class Proxy {
 public:
  explicit Proxy(std::uint16_t target);
  Proxy(const Proxy&) = delete;
  Proxy& operator=(const Proxy&) = delete;
  ~Proxy();

  [[nodiscard]] std::uint16_t port() const { return port_.number(); }
  [[nodiscard]] std::string url() const { return "redis://127.0.0.1:" + std::to_string(port()); }

  /// Holds each reply back, as a distant server would.
  void delay(std::chrono::milliseconds delay) { delay_ = delay; }
  /// Requests still arrive.
  void drop_replies(bool drop = true) { drop_ = drop; }
  /// Closes every connection there is. New ones work.
  void cut();
  /// Every connection there is stays open and carries nothing more. New ones work.
  void silence();
  /// For new connections.
  void aim_at(std::uint16_t target) { target_ = target; }

 private:
  struct Link;

  void run();
  void accept();
  bool relay(Link& link);

  ReservedPort port_;
  int listener_;
  std::atomic<std::uint16_t> target_;
  std::atomic<std::chrono::milliseconds> delay_{};
  std::atomic<bool> drop_ = false;
  std::atomic<bool> stopping_ = false;
  std::mutex mutex_;
  std::list<Link> links_;
  std::thread thread_;
};

}  // namespace weir::testing
