#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <map>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>

#include "redis/client/transport.hpp"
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

  void note_latency(Steady::duration length);
  [[nodiscard]] Histogram latency() const;
  /// Starts or stops the clock of degraded_time(). `whole` is asked under the lock, so the last caller is right.
  void note_reach(const std::function<bool()>& whole);
  [[nodiscard]] Duration degraded_time() const;

  std::atomic<std::uint64_t> calls = 0;
  std::atomic<std::uint64_t> errors = 0;

 private:
  void write(Severity severity, std::string_view message) const;

  std::function<void(Severity, std::string_view)> log_;
  mutable std::mutex mutex_;
  std::map<std::string, Instant> quiet_until_;
  Histogram latency_;
  Steady::duration past_outages_{};
  std::optional<Instant> outage_since_;
};

}  // namespace weir::redis::transport
