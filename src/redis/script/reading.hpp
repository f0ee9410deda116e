#pragma once

#include <array>
#include <cstdint>

#include "engine/rule.hpp"
#include "weir/detail/kernel.hpp"

namespace weir::redis {

using detail::Ask;
using detail::Micros;
using detail::Moment;
using detail::Standing;
using detail::Verdict;

/// What the script saw in one key: enough for the C++ kernels to work out the answer. It is a plain value.
///
/// It is exact for the ask and the moment that it was taken for. For a later moment or a larger ask, with no
/// traffic since, it may understate a wait and never overstates one. A charge asks nothing.
class Reading {
 public:
  /// Counts other nodes' waiters as well as `ask.ahead`. The cost must be within the rule's size.
  [[nodiscard]] Verdict plan(const detail::Rule& rule, Moment at, Ask ask) const;
  [[nodiscard]] Standing standing(const detail::Rule& rule, Moment at) const;
  [[nodiscard]] Standing standing_after(const detail::Rule& rule, Moment at, std::int64_t cost) const;
  /// What the script would see next, having passed this cost.
  [[nodiscard]] Reading after(const detail::Rule& rule, Moment at, std::int64_t cost) const;

  Micros paused_until = 0;        ///< 0 unless it is paused
  std::int64_t others_ahead = 0;  ///< what other nodes' waiters need first
  /// From describe() in the kernel's Lua. All zeros is an unused state.
  std::array<std::int64_t, 4> figures{};
};

}  // namespace weir::redis
