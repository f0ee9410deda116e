#pragma once

#include <chrono>
#include <cstdint>

#include "race.hpp"

namespace weir::bench {

/// A token bucket's numbers, in terms that weir and its peers share.
struct Workload {
  const char* name;
  Path path;
  std::int64_t count;
  std::chrono::seconds period;
  std::int64_t burst;
  std::int64_t first_cost;  ///< charged to every key before the timing
};

/// Refills at once, so a key is idle, and may be reclaimed, between its uses.
inline constexpr Workload admitting{"admit", Path::admit, 1'000'000'000, std::chrono::seconds{1}, 1'000'000'000, 1};
/// Refills slowly from a deep bucket, so every key stays in use.
inline constexpr Workload admitting_live{"admit-live", Path::admit, 1, std::chrono::seconds{1}, 100'000'000, 3600};
inline constexpr Workload refusing{"refuse", Path::refuse, 1, std::chrono::hours{24}, 1, 1};

}  // namespace weir::bench
