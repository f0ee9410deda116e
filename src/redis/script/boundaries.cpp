#include "redis/script/boundaries.hpp"

#include <algorithm>
#include <variant>

#include "redis/script/bytes.hpp"

namespace weir::redis {
namespace {

using detail::Micros;

/// A zone's clocks change at most once in a few of these.
constexpr Micros short_period = 60'000'000;
constexpr int most_boundaries = 512;

}  // namespace

const detail::Grid* grid_of(const detail::Rule& rule) {
  if (const auto* counter = std::get_if<detail::SlidingCounter>(&rule.kernel)) return &counter->grid;
  const auto* window = std::get_if<detail::FixedWindow>(&rule.kernel);
  return window == nullptr || window->from_first_request ? nullptr : &window->grid;
}

std::string boundaries_of(const detail::Rule& rule, detail::Moment estimate, Micros reach, TimeRange& valid) {
  const detail::Grid& grid = *grid_of(rule);
  const auto first_after = [&](Micros time) { return grid.end_of_window({time, estimate.skew}, 0); };
  const Algorithm& algorithm = rule.spec.algorithm;
  std::string text;
  ByteWriter out(text);
  if (!algorithm.options().timezone && algorithm.period().unit() != Period::Unit::month) {
    out.byte(true).numbers(first_after(estimate.now));
    return text;
  }

  const Micros from = estimate.now - std::min(reach, 16 * grid.period());
  Micros to = estimate.now + reach;
  Micros boundary = first_after(from);
  const bool regular =
      grid.period() <= short_period && (first_after(to + 2 * grid.period()) - boundary) % grid.period() == 0;
  out.byte(regular).numbers(boundary);
  if (!regular) {
    for (int count = 1; boundary <= to && count < most_boundaries; ++count) {
      boundary = first_after(boundary);
      out.numbers(boundary);
    }
    out.numbers(first_after(boundary));  // for a window that would be a sliver
    to = boundary - 1;
  }
  valid = {std::max(valid.earliest, from), std::min(valid.latest, to)};
  return text;
}

}  // namespace weir::redis
