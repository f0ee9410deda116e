#include "overload/scenarios.hpp"

#include <algorithm>

namespace weir::overload {

Scenario headline() {
  return {.workers = 32,
          .latency = 0.1,
          .phases = {{.name = "half load", .seconds = 20, .load = 0.5},
                     {.name = "5x load", .seconds = 60, .load = 5},
                     {.name = "5x load, half the workers", .seconds = 60, .load = 5, .workers = 0.5},
                     {.name = "5x load, all workers", .seconds = 40, .load = 5}}};
}

Scenario with_every_change(Scenario back_end, double calls, bool from_cold) {
  const double seconds = std::max({calls / back_end.capacity({}), 300 * back_end.latency, 2.0});
  back_end.phases = {{.name = "start", .seconds = seconds / 3, .load = from_cold ? 5 : 0.5},
                     {.name = "5x load", .seconds = seconds, .load = 5},
                     {.name = "half the workers", .seconds = seconds, .load = 5, .workers = 0.5},
                     {.name = "all workers again", .seconds = seconds, .load = 5},
                     {.name = "work 3x slower", .seconds = seconds, .load = 5, .slowness = 3},
                     {.name = "work quick again", .seconds = seconds, .load = 5},
                     {.name = "60% fail at once", .seconds = seconds, .load = 5, .fast_failures = 0.6},
                     {.name = "half load", .seconds = seconds, .load = 0.5}};
  return back_end;
}

Limit fixed_limit(std::int64_t slots) { return {.name = "slots", .algorithm = concurrency(slots)}; }

Limit adaptive_limit(std::int64_t start, std::int64_t ceiling) {
  Limit limit = fixed_limit(start);
  limit.adaptive = Adaptive{.floor = 1, .ceiling = ceiling};
  return limit;
}

}  // namespace weir::overload
