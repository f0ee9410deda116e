#include <algorithm>
#include <bit>
#include <cmath>
#include <utility>

#include "engine/estimators.hpp"

// The numbers here are set by simulation. After changing one, run weir_overload_bench.

namespace weir::detail {
namespace {

constexpr double leeway = 1.5;  // the latency to aim for, in baselines
constexpr double steepest_cut = 0.5;
constexpr double steepest_rise = 1.5;
constexpr double outlier = 3;  // a latency counts as at most this many means

constexpr Micros shortest_round = 20'000;
constexpr double fewest_calls = 50;
constexpr double most_calls = 1000;
constexpr double precision = 0.1;

constexpr double rounds_between_probes = 12;  // to twice as many
constexpr double real_fall = 0.78;            // halving the calls leaves 0.5 of a queue's latency, and 1 of none
constexpr double agreement = 1.3;             // latencies within this factor may differ by chance
constexpr double most_creep = 1.1;            // of the baseline in one probe, unless it is in doubt

}  // namespace

void Gradient::Sample::add(double latency) {
  count += 1;
  sum += latency;
  squares += latency * latency;
}

double Gradient::Sample::error() const { return std::sqrt(std::max((squares / (sum * sum)) - (1 / count), 0.0)); }

/// Failures count only when they are the slower, so that quick ones never pass for good latency.
Gradient::Sample Gradient::Round::latencies() const {
  if (failed.mean() < ok.mean()) return ok;
  return {.count = ok.count + failed.count, .sum = ok.sum + failed.sum, .squares = ok.squares + failed.squares};
}

Gradient::Gradient(Span span, std::int64_t start) : span_(span) { begin_round(never, static_cast<double>(start)); }

void Gradient::reconfigure(Span span) {
  span_ = span;
  if (limit() < span.floor || limit() > span.ceiling) begin_round(never, limit_);
}

std::int64_t Gradient::limit() const { return static_cast<std::int64_t>(limit_); }

void Gradient::observe(Micros now, Outcome outcome, Micros latency, std::int64_t in_flight) {
  round_.began = std::min(round_.began, now);
  if (now >= next_probe_) {
    next_probe_ = never;
    if (2 * in_flight >= limit()) return begin_probe(now);
  }
  auto length = static_cast<double>(std::max<Micros>(latency, 1));
  if (outcome != Outcome::ok && length < baseline_ / 2) return;
  if (round_.to_skip > 0) {
    if (in_flight <= limit()) round_.to_skip = std::min(round_.to_skip, 8 * in_flight) - 1;
    return;
  }
  Sample& sample = outcome == Outcome::ok ? round_.ok : round_.failed;
  if (last_.latency > 0) length = std::min(length, outlier * std::max(last_.latency, sample.mean()));
  sample.add(length);
  round_.in_flight += static_cast<double>(in_flight);
  round_.peak = std::max(round_.peak, static_cast<double>(in_flight));
  if (round_is_over(now)) end_round(now);
}

void Gradient::begin_round(Micros now, double limit) {
  limit_ = std::clamp(limit, static_cast<double>(span_.floor), static_cast<double>(span_.ceiling));
  // Latency lags the limit, most of all while a queue first builds. It matters where a baseline is measured.
  const int turnovers = probing_ ? 2 : 1;
  round_ = {.began = now, .to_skip = this->limit() * (baseline_ == 0 ? 4 : turnovers)};
}

bool Gradient::round_is_over(Micros now) const {
  const Sample seen = round_.latencies();
  if (now - round_.began < shortest_round || seen.count < std::max(fewest_calls, round_.peak)) return false;
  if (seen.count >= most_calls || seen.error() <= precision) return true;
  // What is far from the aim is plain without that precision.
  if (probing_) return in_doubt_ && seen.mean() * (1 + (2 * seen.error())) < real_fall * last_.latency;
  return baseline_ > 0 && std::abs(std::log(seen.mean() / (leeway * baseline_))) > 3 * seen.error();
}

void Gradient::end_round(Micros now) {
  const Sample seen = round_.latencies();
  const double in_flight = round_.in_flight / (round_.ok.count + round_.failed.count);
  if (2 * round_.ok.count < seen.count) {  // mostly timeouts, which show how long callers wait and no more
    last_ = {};
    probing_ = false;
    next_probe_ = never;
    return begin_round(now, in_flight * steepest_cut);
  }
  const Reading before =
      std::exchange(last_, {.latency = seen.mean(),
                            .error = seen.error(),
                            .peak = round_.peak,
                            .full = round_.peak >= 0.95 * std::floor(limit_) && 2 * in_flight >= round_.peak});
  if (probing_) return end_probe(now, before);
  const auto length = static_cast<double>(now - round_.began);
  pace_ = pace_ == 0 ? length : std::min(2 * length, pace_ + ((length - pace_) / 4));
  follow(now);
}

void Gradient::follow(Micros now) {
  if (baseline_ == 0 || last_.latency * (1 + (2 * last_.error)) < 0.9 * baseline_) {
    baseline_ = last_.latency;
    in_doubt_ = true;
  }
  const double gradient = leeway * baseline_ / last_.latency;
  double aim = aim_from(last_);
  const bool calm = gradient >= 1 || (gradient > 0.75 && aim > limit_);
  if (calm && !just_risen_) calm_limit_ = limit_;
  next_probe_ = never;
  if (2 * last_.peak < limit_) {  // so few calls say nothing of the limit
    slow_rounds_ = 0;
    return begin_round(now, limit_);
  }

  // One cut clears a queue. If a second is called for, the work itself may have become slower.
  slow_rounds_ = gradient < 0.55 || aim < 0.8 * last_.peak ? slow_rounds_ + 1 : 0;
  if (slow_rounds_ == 2) {
    in_doubt_ = true;
    return begin_probe(now);
  }
  if (last_.full) plan_probe(now);
  // A risen baseline may be the queue of other nodes, so it buys no more calls until a probe with them agrees.
  if (just_risen_) aim = std::min(aim, std::max(calm_limit_, limit_));
  if (gradient >= 1) aim = in_doubt_ && last_.full ? limit_ : std::max(aim, limit_);
  begin_round(now, aim);
}

/// The allowance on top lets a small limit grow, and keeps one node from being crowded out by the others.
double Gradient::aim_from(const Reading& reading) const {
  const double gradient = leeway * baseline_ * (1 + reading.error) / reading.latency;
  return (reading.peak * std::clamp(gradient, steepest_cut, steepest_rise)) + (std::sqrt(reading.peak) / 4) + 0.5;
}

void Gradient::plan_probe(Micros now) {
  const bool shrunk = limit_ < 0.45 * probed_limit_ || limit() == span_.floor;
  const bool urgent = in_doubt_ || shrunk || (!just_risen_ && limit_ > 1.8 * probed_limit_);
  const auto period =
      static_cast<Micros>(std::bit_ceil(static_cast<std::uint64_t>(pace_ * (urgent ? 1 : rounds_between_probes))));
  next_probe_ = ((now / period) + 1) * period;
}

void Gradient::begin_probe(Micros now) {
  probing_ = true;
  slow_rounds_ = 0;
  begin_round(now, (last_.peak + 1) / 2);
}

void Gradient::end_probe(Micros now, const Reading& before) {
  const double change = last_.latency / baseline_;
  const double fall = last_.latency / before.latency;
  const bool suspect = in_doubt_ || change * agreement <= 1 || (change < 0.95 && fall < 0.6);
  // A back end goes on with calls that have timed out, so it is slow to show a cut.
  const bool timeouts = round_.failed.mean() > 2 * round_.ok.mean();
  const bool queue_left = (suspect && fall < real_fall) || (timeouts && fall < 1);
  if (queue_left && last_.full && limit() > span_.floor) {
    in_doubt_ = true;
    return begin_probe(now);
  }
  just_risen_ = change >= agreement;
  const bool can_wait = before.peak > std::max(0.7 * calm_limit_, 2.0);  // the limit has not suffered
  if (just_risen_ && !in_doubt_ && can_wait) {
    baseline_ *= most_creep;
  } else {
    baseline_ = just_risen_ || change * agreement <= 1 ? last_.latency : (baseline_ + last_.latency) / 2;
  }
  in_doubt_ = probing_ = false;
  begin_round(now, aim_from(before));
  probed_limit_ = limit_;
  last_.latency = std::max(last_.latency, before.latency);
}

}  // namespace weir::detail
