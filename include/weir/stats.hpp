#pragma once

// What an engine can tell of itself. Counts run from its start, and outlast a reload.

#include <array>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "weir/decision.hpp"
#include "weir/protection.hpp"

namespace weir {

struct Histogram {
  /// The upper bounds of all buckets but the last, in microseconds.
  static constexpr std::array<std::int64_t, 14> bounds{250,       1'000,      2'500,      5'000,      10'000,
                                                       25'000,    50'000,     100'000,    250'000,    1'000'000,
                                                       2'500'000, 10'000'000, 30'000'000, 120'000'000};

  std::array<std::uint64_t, bounds.size() + 1> counts{};  ///< not cumulative
  Duration sum{};

  void add(Duration length) {
    std::size_t bucket = 0;
    while (bucket < bounds.size() && length.count() > bounds[bucket]) ++bucket;
    ++counts[bucket];
    sum += length;
  }
};

/// Requests that ended one way. Each acquire counts once, however long it waited. A peek or a charge does not.
struct DecisionCount {
  Reason reason;      ///< `none` if allowed
  std::string limit;  ///< that refused them; empty if allowed, or if no limit did
  std::uint64_t count;
};

/// Requests that met a limit's own numbers ("default") or one of its named overrides.
struct VariantCount {
  std::string name;
  std::uint64_t allowed = 0;
  std::uint64_t refused = 0;  ///< by this limit, or that it would have refused if it is a shadow
};

struct LimitStats {
  std::string name;
  Algorithm::Kind kind;
  bool shadow = false;
  std::uint64_t shadow_refusals = 0;
  std::optional<std::int64_t> adaptive_count{};  ///< where an adaptive limit stands now
  std::vector<VariantCount> variants{};          ///< empty unless an override has a name
};

struct PolicyStats {
  std::string name;
  std::vector<DecisionCount> decisions{};  ///< allowed first, and then those that have happened
  std::vector<LimitStats> limits{};
  std::optional<BreakerState> breaker{};
  std::uint64_t breaker_openings = 0;
  std::size_t waiters = 0;
  Histogram waits{};  ///< of the requests that queued
};

struct EngineStats {
  std::vector<PolicyStats> policies;  ///< those in force, in their order
  std::size_t waiters = 0;
};

}  // namespace weir
