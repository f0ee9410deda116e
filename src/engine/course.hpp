#pragma once

#include <cstdint>

#include "engine/ready_policy.hpp"

namespace weir::detail {

/// The way that one request takes through its policy, and what follows from the store's answer.
///
/// A store knows a shadow limit only as one that must not show in an answer. If one objects, nothing has been
/// charged, so the order is simply put again without it.
struct Course {
  struct Meeting {
    std::uint32_t limit;
    std::uint32_t variant;
  };

  /// True if the order has lost shadow claims, and is to be put again. `objections` has a bit for each claim.
  bool drop_shadows(Order& order, Reason reason, std::uint32_t objections);
  /// Adds what the store cannot know to its last answer.
  void complete(Ruling& ruling, Micros& recheck) const;

  [[gnu::always_inline]] void count(const Decision& answer) const {
    const ReadyLimit* refuser = answer ? nullptr : policy->limit_behind(answer.limit());
    (refuser == nullptr ? policy->answers : refuser->refusals)->add(static_cast<std::size_t>(answer.reason()));
    if (!met.empty()) [[unlikely]]
      count_meetings(answer, refuser);
  }

  const ReadyPolicy* policy = nullptr;
  /// One for each of the order's first claims, if the policy is not plain.
  InlineList<Meeting, bounds::max_limits> met;
  std::uint32_t dropped = 0;    ///< a bit for each of those that has been taken out
  std::uint32_t objectors = 0;  ///< a bit for each shadow limit that would have refused
  Moment at;                    ///< if the policy is timed

 private:
  void count_meetings(Decision answer, const ReadyLimit* refuser) const;
};

}  // namespace weir::detail
