#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "weir/algorithm.hpp"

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

  /// Throws InvalidRule.
  void validate() const;
};

}  // namespace weir
