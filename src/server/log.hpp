#pragma once

#include <chrono>
#include <string_view>

/// Lines on standard error. Thread-safe.
namespace weir::server::log {

void info(std::string_view message);
void warn(std::string_view message);
void error(std::string_view message);

/// Keeps a message that traffic can provoke to once a minute. Not thread-safe.
class Throttle {
 public:
  [[nodiscard]] bool due();

 private:
  std::chrono::steady_clock::time_point next_;
};

}  // namespace weir::server::log
