#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <map>
#include <mutex>
#include <string>
#include <string_view>

#include "redis/client/waiting.hpp"
#include "weir/redis.hpp"

namespace weir::redis::transport {

/// What a client logs and counts. Thread-safe.
class Journal {
 public:
  explicit Journal(std::function<void(Severity, std::string_view)> log) : log_(std::move(log)) {}

  void note(std::string_view message) const { write(Severity::info, message); }
  void warn(std::string_view message) const { write(Severity::warning, message); }
  /// Once in ten seconds at most for each `kind`, of which there must be few.
  void warn_rarely(std::string_view kind, std::string_view message);

  std::atomic<std::uint64_t> calls = 0;
  std::atomic<std::uint64_t> errors = 0;

 private:
  void write(Severity severity, std::string_view message) const;

  std::function<void(Severity, std::string_view)> log_;
  std::mutex mutex_;
  std::map<std::string, Moment> quiet_until_;
};

}  // namespace weir::redis::transport
