#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "store/timeline.hpp"
#include "weir/decision.hpp"
#include "weir/policy.hpp"

namespace weir::testing {

/// Wide enough for a count times a period, so that fractions can be compared by cross-multiplying.
__extension__ using Exact = __int128;

enum class Op { nothing, acquire, peek, charge, release, settle, renew, reset, pause, reload };

struct Event {
  Duration at{};  ///< since the epoch
  Op op = Op::nothing;
  std::string user{};                 ///< empty in a reset or pause of the limits that have no `per`
  std::vector<std::int64_t> costs{};  ///< one for each limit
  std::optional<Duration> length{};   ///< a hold or a pause
  std::size_t grant = 0;              ///< the earlier event whose ticket is meant
};

/// One policy, whose limits are each either per "user" or in total, and what happens to it.
struct Scenario {
  std::vector<Limit> limits;
  std::vector<Event> events;
};

/// What came of an event. One that decides nothing has only `ok`.
struct Answer {
  bool ok = true;
  Reason reason = Reason::none;
  std::string limit{};
  std::int64_t remaining = 0;
  Duration retry_after{};
  Duration reset_after{};
  Duration delay{};

  bool operator==(const Answer&) const = default;
};

enum class Mix {
  every_operation,
  no_forgiveness  ///< only acquire and plain release, so that each algorithm's bound must hold
};

Call call_for(const Event& event, const std::vector<Limit>& limits);

/// Odd rates, large costs, and times on and just before the moments when something frees.
Scenario random_scenario(std::uint64_t seed, Mix mix);

}  // namespace weir::testing
