#pragma once

#include <atomic>
#include <cstdint>
#include <string>
#include <vector>

#include "algorithms/kernels.hpp"
#include "engine/fingerprint.hpp"
#include "weir/decision.hpp"
#include "weir/policy.hpp"

namespace weir::detail {

inline constexpr Micros default_lease = 30'000'000;

/// The part of a limit that only a shared store reads.
struct Sharing {
  std::vector<std::string> per{};  ///< sorted
  Scope scope = Scope::shared;
  bool prefetch = false;
  OnStoreFailure on_failure = OnStoreFailure::local;

  bool operator==(const Sharing&) const = default;
};

/// A limit, or one of its overrides, as the rules give it.
struct RuleSpec {
  static constexpr std::uint64_t adapted = 2;  ///< the `condition` of a count that an adaptive limit has moved to

  /// Whether no reload touches it.
  [[nodiscard]] bool is_interned() const { return is_item() || condition == adapted; }
  /// Whether it came with a call. Its `limit` is then the Item's space.
  [[nodiscard]] bool is_item() const { return policy.empty(); }

  std::string policy{};
  std::string limit{};
  std::uint64_t condition = 0;  ///< an odd hash of what selects an override; 0 for the limit's own numbers
  Algorithm algorithm;
  Micros keep = 0;  ///< see SlidingLog
  Sharing sharing{};
};

inline std::uint64_t hash_of_numbers(const Algorithm& algorithm) {
  constexpr std::uint64_t odd = 0x2545'F491'4F6C'DD1D;
  const auto count = static_cast<std::uint64_t>(algorithm.count());
  return (count * odd + algorithm.period().length().count()) * odd + algorithm.options().burst.value_or(0);
}

/// A RuleSpec made ready for deciding. It lasts as long as its store, since counts and tickets refer to it.
struct Rule {
  explicit Rule(RuleSpec from, std::uint32_t number = 0);

  [[nodiscard]] bool is_concurrency() const { return info.kind == Algorithm::Kind::concurrency; }
  [[nodiscard]] bool is_leaky() const { return info.kind == Algorithm::Kind::leaky_bucket; }

  /// The rule that has taken this one's place, through any number of reloads.
  [[nodiscard]] const Rule& latest() const {
    const Rule* rule = this;
    while (const Rule* next = rule->successor.load()) rule = next;
    return *rule;
  }

  Kernel kernel;
  std::int64_t size;
  std::int64_t largest_quick_cost = 0;  ///< its size, if the store can decide it without a lock
  std::uint32_t id;
  Fingerprint state_salt;  ///< sets apart policy, limit, algorithm and a window's period
  Fingerprint limit_salt;  ///< sets apart policy and limit
  std::atomic<const Rule*> successor{nullptr};
  /// Set just after `successor`, so that nothing is charged under this rule at a later time. -1 until then.
  std::atomic<Micros> succeeded_at{-1};
  Micros lease;
  LimitInfo info;
  RuleSpec spec;
};

}  // namespace weir::detail
