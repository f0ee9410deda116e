#pragma once

// Where an adaptive limit should stand. Nothing here has a clock or a lock, or enforces anything.

#include <cstdint>

#include "weir/detail/kernel.hpp"
#include "weir/protection.hpp"
#include "weir/request.hpp"

namespace weir::detail {

struct Span {
  std::int64_t floor;
  std::int64_t ceiling;
};

/// Slots that follow latency.
class Gradient {
 public:
  Gradient(Span span, std::int64_t start);
  /// Keeps what it has learnt.
  void reconfigure(Span span);

  /// A call has ended, `ok` or `failed`. `in_flight` counts it.
  void observe(Micros now, Outcome outcome, Micros latency, std::int64_t in_flight);
  [[nodiscard]] std::int64_t limit() const;
};

/// A rate's count after `steps` periods under `load`. Between the ends of the span it keeps three significant
/// digits, so that there are few different counts, and it always moves when it should.
std::int64_t follow_load(std::int64_t count, Span span, const Adaptive& settings, Load load, std::int64_t steps);

}  // namespace weir::detail
