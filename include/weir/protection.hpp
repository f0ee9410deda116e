#pragma once

// What protects a back end besides fixed numbers: a breaker, and limits that move.

#include <chrono>
#include <compare>
#include <cstdint>
#include <functional>
#include <optional>

#include "weir/clock.hpp"

namespace weir {

/// A part of a whole, exact to a millionth.
struct Portion {
  static constexpr std::int64_t whole = 1'000'000;
  std::int64_t millionths = 0;

  /// Rounded up. `amount` is at most bounds::max_count.
  [[nodiscard]] constexpr std::int64_t of(std::int64_t amount) const {
    return (amount * millionths + whole - 1) / whole;
  }
  auto operator<=>(const Portion&) const = default;
};

constexpr Portion percent(std::int64_t hundredths) { return {hundredths * (Portion::whole / 100)}; }

/// Stops a policy's calls for a while when too many fail or are slow. Each node has its own.
struct Breaker {
  std::int64_t min_calls = 20;  ///< in the window, before the rates count
  Duration window = std::chrono::seconds{10};
  Portion failure_rate = percent(50);
  std::optional<Duration> slow_call{};  ///< a call that takes this long or longer is slow
  Portion slow_rate = percent(50);
  Duration open_for = std::chrono::seconds{5};  ///< also how long a probe has to report before another may go
  std::int64_t probes = 1;                      ///< that must succeed for it to close

  /// Throws InvalidRule.
  void validate() const;
  bool operator==(const Breaker&) const = default;
};

enum class BreakerState : std::uint8_t { closed, open, half_open };

/// Lets a limit move between `floor` and `ceiling`, from the count that it is written with. Slots follow latency,
/// and a rate follows CPU and memory. Such a limit is counted on each node.
struct Adaptive {
  std::int64_t floor = 1;
  std::optional<std::int64_t> ceiling{};  ///< the limit's own count if not given

  // For a rate:

  Duration every = std::chrono::seconds{10};
  Portion high = percent(80);  ///< above this in CPU or memory, it is multiplied by `down`
  Portion low = percent(30);   ///< below this in both, by `up`
  Portion down = percent(80);
  Portion up = percent(120);

  bool operator==(const Adaptive&) const = default;
};

/// How much is in use of what this process's container, or else its machine, may have. From 0 to 1.
struct Load {
  double cpu = 0;
  double memory = 0;
};

/// Each call gives the memory in use now, and the CPU used since the call before. Not thread-safe.
using LoadMeter = std::function<Load()>;

/// A new meter that reads /proc and the process's cgroup.
LoadMeter system_load();

}  // namespace weir
