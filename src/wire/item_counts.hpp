#pragma once

// Calls that bring their limits along have no policy, so the engine cannot count them. Their front ends do, here.

#include <cstddef>
#include <string_view>

#include "engine/counters.hpp"
#include "weir/stats.hpp"

namespace weir::wire {

/// The calls that ended at one limit. Thread-safe.
class ItemCounts {
 public:
  /// It lasts as long as the process, so the names must come from a configuration and never from a call.
  static ItemCounts& of(std::string_view policy, std::string_view limit = {});
  /// Adds them all to the policies of the same names, or as new ones.
  static void merge_into(EngineStats& stats);

  void add(Reason reason) { counts_.add(static_cast<std::size_t>(reason)); }
  void add_shadow_refusal() { counts_.add(shadow_place); }

 private:
  static constexpr std::size_t shadow_place = static_cast<std::size_t>(Reason::cancelled) + 1;

  /// Only the first `own` of the policy's counts can be of the same limit and reason.
  void merge_into(PolicyStats& policy, std::size_t own, const std::string& limit) const;

  detail::Counters<shadow_place + 1> counts_;
};

}  // namespace weir::wire
