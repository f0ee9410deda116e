#pragma once

#include <cstdint>
#include <memory>

#include "weir/detail/bucket.hpp"
#include "weir/permit.hpp"

namespace weir::detail {

/// A token bucket's answer in two registers. The caller's compiler works out only the fields that are read.
class QuickAnswer {
 public:
  static QuickAnswer undecided() { return QuickAnswer(undecided_bit); }
  static QuickAnswer allowed(Wide level) { return QuickAnswer(level); }
  static QuickAnswer refused(Wide level) { return QuickAnswer(level | refused_bit); }

  [[nodiscard]] bool decided() const { return (bits_ & undecided_bit) == 0; }

  [[nodiscard]] Ruling ruling(const Bucket& bucket, const LimitInfo* limit, std::int64_t cost) const {
    const bool passed = (bits_ & refused_bit) == 0;
    const Wide level = bits_ & ~refused_bit;
    const Standing standing = bucket.standing_at(level);
    return {.reason = passed ? Reason::none : Reason::rate,
            .limit = limit,
            .remaining = standing.remaining,
            .retry_after = Duration{passed ? 0 : bucket.wait_at(level, cost)},
            .reset_after = Duration{standing.reset_after}};
  }

 private:
  static constexpr Wide undecided_bit = Wide{1} << 127U;
  static constexpr Wide refused_bit = Wide{1} << 126U;
  explicit QuickAnswer(Wide bits) : bits_(bits) {}
  Wide bits_;
};

}  // namespace weir::detail
