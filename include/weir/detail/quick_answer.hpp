#pragma once

#include <cstdint>
#include <memory>

#include "weir/detail/bucket.hpp"
#include "weir/permit.hpp"

namespace weir::detail {

/// One comparison that also turns away bad costs.
inline bool can_ever_pass(std::int64_t cost, std::int64_t size) {
  return static_cast<std::uint64_t>(cost) - 1 < static_cast<std::uint64_t>(size);
}

/// A token bucket's verdict and narrow level in one register. The caller's compiler works out only the fields that
/// are read.
enum class QuickAnswer : std::uint64_t { undecided = ~std::uint64_t{0} };

inline QuickAnswer quick_answer(bool passed, Bucket::Narrow level) {
  return QuickAnswer{2 * level + (passed ? 1 : 0)};
}

inline Ruling ruling_from(QuickAnswer answer, const Bucket& bucket, const LimitInfo* limit, std::int64_t cost) {
  const bool passed = static_cast<std::uint64_t>(answer) % 2 == 1;
  const Bucket::Narrow level = static_cast<std::uint64_t>(answer) / 2;
  const Standing standing = bucket.standing_at(level);
  return {.reason = passed ? Reason::none : Reason::rate,
          .limit = limit,
          .remaining = standing.remaining,
          .retry_after = Duration{passed ? 0 : bucket.wait_at(level, cost)},
          .reset_after = Duration{standing.reset_after}};
}

}  // namespace weir::detail
