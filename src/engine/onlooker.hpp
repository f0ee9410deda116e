#pragma once

#include <cstdint>
#include <shared_mutex>
#include <utility>

#include "weir/engine.hpp"

namespace weir::detail {

/// Shows EngineOptions::watch its sample of the requests. Thread-safe.
class Onlooker {
 public:
  using Watch = decltype(EngineOptions::watch);

  explicit Onlooker(Watch watch) : watch_(std::move(watch)) {}

  /// How many requests this thread's next one stands for, which is mostly none.
  static std::uint64_t draw() { return --countdown > 0 ? 0 : draw_again(); }
  void show(const Request& request, const Decision& decision, std::uint64_t weight);
  /// A shared store may still answer after the engine has gone.
  void dismiss();

 private:
  static std::uint64_t draw_again();

  static inline constinit thread_local std::int64_t countdown = 0;
  std::shared_mutex mutex_;
  Watch watch_;
};

}  // namespace weir::detail
