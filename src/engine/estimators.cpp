#include "engine/estimators.hpp"

#include <algorithm>

namespace weir::detail {

std::int64_t grain_of(std::int64_t count) {
  std::int64_t grain = 1;
  while (count / grain >= 1000) grain *= 10;
  return grain;
}

namespace {

std::int64_t scaled(std::int64_t count, Portion factor) {
  const auto exact = static_cast<std::int64_t>(product(count, factor.millionths) / Portion::whole);
  const std::int64_t grain = grain_of(exact);
  const std::int64_t rounded = (exact + (grain / 2)) / grain * grain;
  if (factor > percent(100)) return std::max(rounded, ((count / grain_of(count)) + 1) * grain_of(count));
  return std::min(rounded, (count - 1) / grain_of(count - 1) * grain_of(count - 1));
}

}  // namespace

std::int64_t follow_load(std::int64_t count, Span span, const Adaptive& settings, Load load, std::int64_t steps) {
  const auto part = [](Portion portion) { return static_cast<double>(portion.millionths) / Portion::whole; };
  const double use = std::max(load.cpu, load.memory);
  count = std::clamp(count, span.floor, span.ceiling);
  if (use <= part(settings.high) && use >= part(settings.low)) return count;

  const bool pressed = use > part(settings.high);
  for (; steps > 0 && count != (pressed ? span.floor : span.ceiling); --steps) {
    count = std::clamp(scaled(count, pressed ? settings.down : settings.up), span.floor, span.ceiling);
  }
  return count;
}

}  // namespace weir::detail
