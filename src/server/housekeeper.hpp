#pragma once

#include <atomic>
#include <cstdint>
#include <stop_token>
#include <thread>

#include "server/log.hpp"
#include "server/state_file.hpp"
#include "weir/store.hpp"

namespace weir::server {

/// A thread that saves the store, sweeps it, and says when it is full.
class Housekeeper {
 public:
  /// With no file, it saves nothing.
  Housekeeper(MemoryStore store, const StateFile* file, Duration save_every);

  /// Stops the thread and saves once more. False if that failed.
  [[nodiscard]] bool finish();
  [[nodiscard]] std::uint64_t failed_saves() const { return failed_saves_; }

 private:
  void run(const std::stop_token& stop);
  void save();
  void report_if_full();

  MemoryStore store_;
  const StateFile* file_;
  Duration save_every_;
  bool unsaved_ = false;
  std::atomic<std::uint64_t> failed_saves_ = 0;
  std::uint64_t reported_refusals_ = 0;
  log::Throttle full_reports_;
  std::jthread thread_;
};

}  // namespace weir::server
