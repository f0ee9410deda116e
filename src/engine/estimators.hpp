#pragma once

// Where an adaptive limit should stand. Nothing here has a clock or a lock, or enforces anything.

#include <cstdint>

#include "weir/algorithm.hpp"
#include "weir/detail/kernel.hpp"
#include "weir/protection.hpp"
#include "weir/request.hpp"

namespace weir::detail {

struct Span {
  std::int64_t floor;
  std::int64_t ceiling;
};

/// Slots that follow latency.
///
/// It works in rounds. After each, the limit is multiplied by the gradient: 1.5 times the baseline, which is the
/// latency with no queue, over the round's latency. So it settles where about a third of the calls are queued.
///
/// Latency alone cannot tell a queue from work that has become slower, and an average of past latencies drifts up
/// under overload. So the baseline is measured: a probe halves the calls in flight for a round, and again for as
/// long as latency follows. Probes begin at round numbers on the clock, so that nodes with one back end probe
/// together.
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
    [[nodiscard]] double mean() const { return count > 0 ? sum / count : 0; }
    /// The standard error, as a part of the mean.
    [[nodiscard]] double error() const;
  };

  /// The calls that end while the limit stands still.
  struct Round {
    Micros began = never;
    std::int64_t to_skip = 0;  ///< calls that still show the limit before
    Sample ok{};
    Sample failed{};
    double in_flight = 0;  ///< summed over the calls
    double peak = 0;

    [[nodiscard]] Sample latencies() const;
  };

  /// What a round showed.
  struct Reading {
    double latency = 0;
    double error = 0;
    double peak = 0;
    bool full = false;  ///< the limit held calls back
  };

  void begin_round(Micros now, double limit);
  [[nodiscard]] bool round_is_over(Micros now) const;
  void end_round(Micros now);
  void follow(Micros now);
  [[nodiscard]] double aim_from(const Reading& reading) const;
  void plan_probe(Micros now);
  void begin_probe(Micros now);
  void end_probe(Micros now, const Reading& before);

  Span span_;
  double limit_ = 0;
  Round round_;
  Reading last_;
  double pace_ = 0;  ///< how long a round takes
  int slow_rounds_ = 0;

  double baseline_ = 0;      ///< zero until known
  bool in_doubt_ = true;     ///< the next probe's word is taken, however far it is from the baseline
  bool just_risen_ = false;  ///< the last probe raised the baseline a long way
  double calm_limit_ = 0;    ///< where it stood when latency was last near the aim
  double probed_limit_ = 0;  ///< where the last probe left it
  bool probing_ = false;
  Micros next_probe_ = never;
};

/// The step between counts of three significant digits, around `count`.
std::int64_t grain_of(std::int64_t count);

/// The same algorithm and options with another count.
inline Algorithm with_count(const Algorithm& algorithm, std::int64_t count) {
  return Algorithm(algorithm.kind(), count, algorithm.period()).inheriting(algorithm);
}

/// A rate's count after `steps` periods under `load`. Between the ends of the span it keeps three significant
/// digits, so that there are few different counts, and it always moves when it should.
std::int64_t follow_load(std::int64_t count, Span span, const Adaptive& settings, Load load, std::int64_t steps);

}  // namespace weir::detail
