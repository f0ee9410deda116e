#include "replay/traffic.hpp"

#include <algorithm>
#include <array>
#include <utility>

namespace weir::replay {
namespace {

constexpr std::int64_t max_steps = 360;
/// In seconds. Each divides the next, and past the last they double.
constexpr auto step_lengths =
    std::to_array<std::int64_t>({1, 5, 10, 30, 60, 300, 600, 1800, 3600, 10800, 21600, 86400});

Time start_of_step(Time time, std::chrono::seconds step) { return time - time.time_since_epoch() % step; }

}  // namespace

void TrafficCounter::move_to(Time time) {
  if (traffic_.steps.empty()) {
    traffic_.first = time;
    traffic_.start = start_of_step(time, traffic_.step);
  }
  while ((time - traffic_.start) / traffic_.step >= max_steps) lengthen_steps();
  traffic_.steps.resize(((time - traffic_.start) / traffic_.step) + 1);
  step_end_ = start_of_step(time, traffic_.step) + traffic_.step;
}

void TrafficCounter::lengthen_steps() {
  const auto* next = std::ranges::upper_bound(step_lengths, traffic_.step.count());
  const std::chrono::seconds longer{next == step_lengths.end() ? 2 * traffic_.step.count() : *next};
  const Time start = start_of_step(traffic_.start, longer);
  Time time = traffic_.start;
  for (const Traffic::Step& step : std::exchange(traffic_.steps, {})) {
    traffic_.steps.resize(((time - start) / longer) + 1);
    Traffic::Step& sum = traffic_.steps.back();
    sum.allowed += step.allowed;
    sum.refused += step.refused;
    sum.shadowed += step.shadowed;
    sum.refused_by_other += step.refused_by_other;
    time += traffic_.step;
  }
  traffic_.start = start;
  traffic_.step = longer;
}

}  // namespace weir::replay
