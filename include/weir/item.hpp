#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "weir/algorithm.hpp"
#include "weir/decision.hpp"

namespace weir {

/// A limit that comes with the call instead of from a policy, as other limiters' protocols have it. Counts belong
/// to its space, its key and its algorithm, with the period for a fixed window. Other numbers may change from call
/// to call, and what has been used stays used. It only views what it is given.
struct Item {
  /// What an item that is over its limit does to the call.
  enum class Role : std::uint8_t {
    binding,      ///< refuses it
    alternative,  ///< refuses it if every other alternative is over too
    advisory      ///< nothing
  };

  std::string_view space;  ///< a name, which no policy's counts share
  std::string_view key;
  const Algorithm* algorithm = nullptr;  ///< a token bucket or a fixed window
  /// 0 charges nothing, and is over when nothing remains. Below 0, it gives that much back and is never over.
  std::int64_t cost = 1;
  Role role = Role::binding;
  /// The cost has been incurred, so it is charged even past the limit and even if the call is refused. If it is
  /// over, its retry time is when the limit is wholly unused.
  bool incurred = false;
};

/// The answer to some items. If it is allowed, each item that is not over has been charged.
struct Statement {
  bool allowed = true;
  /// For each item, whether it is over, and how its limit stands after the call. They name no limit().
  /// While a shared store is away they are degraded, and decided at this node's share.
  std::vector<Decision> items{};
};

}  // namespace weir
