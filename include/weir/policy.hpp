#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "weir/algorithm.hpp"
#include "weir/protection.hpp"
#include "weir/schedule.hpp"

namespace weir {

/// Holds when the attribute is there and fits any pattern: a value, a glob (`*`, `?`) or a CIDR.
struct Match {
  std::string attribute;
  std::vector<std::string> any_of;

  /// Throws InvalidRule.
  void validate() const;
};

/// Holds when all of its matches hold.
using Condition = std::vector<Match>;

/// Other numbers, or another algorithm, for some requests. It inherits its limit's options.
struct Override {
  Condition when;
  Algorithm algorithm;
  std::optional<Schedule> during{};
  /// A part of the keys, the same on every node. The samples of one limit do not overlap.
  std::optional<Portion> sample{};
  std::string name{};  ///< under which its requests are counted; a sample needs one
};

/// The parts of a limit that lower priorities cannot use. They add up: `low` is kept out of both.
struct Reserve {
  Portion high{};
  Portion normal{};
};

/// What a limit does with a request that lacks one of its `per` attributes.
enum class IfMissing : std::uint8_t {
  error,
  skip,  ///< the limit does not apply
  share  ///< all such requests count as one key
};

/// Where a limit is counted.
enum class Scope : std::uint8_t {
  shared,  ///< in the store
  node     ///< in this process, whatever the store
};

/// What a policy does while a shared store is away.
enum class OnStoreFailure : std::uint8_t {
  local,  ///< enforces this node's share of each limit
  allow,
  deny
};

/// One algorithm, counted separately for each value of its `per` attributes.
struct Limit {
  std::string name;
  Algorithm algorithm;
  std::vector<std::string> per{};
  IfMissing if_missing = IfMissing::error;
  Condition when{};
  std::vector<Override> overrides{};  ///< the first that matches wins
  Scope scope = Scope::shared;
  /// Takes permits from a shared store in batches. For a token bucket or a window.
  bool prefetch = false;
  std::optional<Schedule> during{};
  /// Counts, and reports what it would refuse, but refuses and delays nothing.
  bool shadow = false;
  Reserve reserve{};
  std::optional<Adaptive> adaptive{};

  /// Throws InvalidRule.
  void validate() const;
};

/// Limits that are decided together: all are charged or none is.
struct Policy {
  std::string name;
  std::vector<Limit> limits;
  std::vector<Condition> exempt{};  ///< any one lets the request pass uncounted
  std::vector<Condition> block{};   ///< any one refuses it, even if it is exempt
  OnStoreFailure on_store_failure = OnStoreFailure::local;
  std::optional<Breaker> breaker{};

  /// Throws InvalidRule.
  void validate() const;
};

}  // namespace weir
