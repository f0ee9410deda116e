#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "engine/rule.hpp"

namespace weir::redis {

/// Random, and never 0.
using NodeId = std::uint64_t;

inline bool same_rate(const detail::Bucket& left, const detail::Bucket& right) {
  return left.ticks_per_micro == right.ticks_per_micro && left.ticks_per_permit == right.ticks_per_permit;
}

/// What this node knows of the rates that may have written a bucket. Times are Redis's.
struct RateHistory {
  struct Change {
    detail::Micros at = 0;
    detail::Bucket from;
    detail::Bucket to;
  };

  /// This node's reloads of the limit and its overrides, oldest first. A bucket last written no later than one,
  /// and at its `from` rate, drains at the `to` rate from then on.
  std::vector<Change> changes;
  /// The rates in force for the limit and its overrides. A bucket at one of them drains so until it is charged.
  std::vector<detail::Bucket> in_force;
  /// A bucket at any other rate takes the asking rule's from this time, or from when it was written if later.
  detail::Micros since = 0;
  /// Or, if this is set, every rate counts as in force.
  bool any_rate = false;
};

/// A rule as the script needs it. It never changes.
class ScriptRule {
 public:
  /// `rule` must outlive this. Only buckets use `history`.
  ScriptRule(const detail::Rule& rule, const RateHistory& history);

  [[nodiscard]] const detail::Rule& rule() const { return *rule_; }
  /// What rule() in the kernel's Lua reads.
  [[nodiscard]] std::string_view text() const { return text_; }
  /// A bucket at this rule's rate that was written later than this has been through no change.
  [[nodiscard]] detail::Micros settled_after() const { return settled_after_; }

 private:
  const detail::Rule* rule_;
  detail::Micros settled_after_ = -1;
  std::string text_;
};

}  // namespace weir::redis
