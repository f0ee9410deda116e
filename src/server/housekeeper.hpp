#pragma once

#include <atomic>
#include <cstdint>
#include <stop_token>
#include <thread>

#include "server/log.hpp"
#include "server/storage.hpp"

namespace weir::server {

/// A thread that saves a memory store and sweeps it, and says when the store is full.
class Housekeeper {
 public:
  Housekeeper(const Storage& storage, Duration save_every);

  /// Stops the thread and saves once more. False if that failed.
  [[nodiscard]] bool finish();
  [[nodiscard]] std::uint64_t failed_saves() const { return failed_saves_; }

 private:
  void run(const std::stop_token& stop);
  void sweep() const;
  void save();
  void report_if_full();

  const Storage* storage_;
  Duration save_every_;
  bool unsaved_ = false;
  std::atomic<std::uint64_t> failed_saves_ = 0;
  std::uint64_t reported_refusals_ = 0;
  std::jthread thread_;
};

}  // namespace weir::server
