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

 private:
  /// Latencies, in microseconds.
  struct Sample {
    double count = 0;
    double sum = 0;
    double squares = 0;

    void add(double latency);
    [[nodiscard]] double mean() const { return sum / count; }
    /// The standard error of the mean.
    [[nodiscard]] double error() const;
  };

  /// The calls that end while the limit stands still.
  struct Round {
    std::int64_t to_skip = 0;  ///< calls that still show the limit before
    Micros began = 0;
    Sample ok{};
    Sample failed{};
    double in_flight = 0;  ///< summed over the calls
    std::int64_t peak = 0;

    [[nodiscard]] double calls() const { return ok.count + failed.count; }
    [[nodiscard]] Sample latencies() const;
  };

  struct Point {
    double in_flight = 0;
    double latency = 0;
  };

  [[nodiscard]] bool round_is_over(Micros now) const;
  [[nodiscard]] double conclude();
  [[nodiscard]] double conclude_probe(Point seen);
  [[nodiscard]] double follow(Point seen);
  [[nodiscard]] double probe(Point from);
  void move_to(double limit);

  Span span_;
  double limit_ = 0;
  double baseline_ = 0;  ///< the mean latency with no queue; zero until known
  Round round_;
  Point before_cuts_;  ///< where the present run of cuts began, or zeros
  bool probing_ = false;
  int rounds_to_probe_ = 0;
};

/// A rate's count after `steps` periods under `load`. Between the ends of the span it keeps three significant
/// digits, so that there are few different counts, and it always moves when it should.
std::int64_t follow_load(std::int64_t count, Span span, const Adaptive& settings, Load load, std::int64_t steps);

}  // namespace weir::detail
