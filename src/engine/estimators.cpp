#include "engine/estimators.hpp"

#include <algorithm>
#include <cmath>

namespace weir::detail {
namespace {

constexpr double tolerance = 1.5;  // the latency to aim for, in baselines
constexpr double precision = 0.06;
constexpr double fewest_calls = 16;
constexpr double most_calls = 1000;
constexpr Micros shortest_round = 20'000;
constexpr int rounds_between_probes = 20;

/// The step between counts of three significant digits, around `count`.
std::int64_t grain_of(std::int64_t count) {
  std::int64_t grain = 1;
  while (count / grain >= 1000) grain *= 10;
  return grain;
}

std::int64_t scaled(std::int64_t count, Portion factor) {
  const auto exact = static_cast<std::int64_t>(product(count, factor.millionths) / Portion::whole);
  const std::int64_t grain = grain_of(exact);
  const std::int64_t rounded = (exact + (grain / 2)) / grain * grain;
  if (factor > percent(100)) return std::max(rounded, ((count / grain_of(count)) + 1) * grain_of(count));
  return std::min(rounded, (count - 1) / grain_of(count - 1) * grain_of(count - 1));
}

}  // namespace

void Gradient::Sample::add(double latency) {
  count += 1;
  sum += latency;
  squares += latency * latency;
}

double Gradient::Sample::error() const {
  return std::sqrt(std::max((squares / count) - (mean() * mean()), 0.0) / count);
}

/// Failures count only when they are the slower, so that quick ones never pass for good latency.
Gradient::Sample Gradient::Round::latencies() const {
  if (failed.sum * ok.count < ok.sum * failed.count) return ok;
  return {.count = calls(), .sum = ok.sum + failed.sum, .squares = ok.squares + failed.squares};
}

Gradient::Gradient(Span span, std::int64_t start) : span_(span) { move_to(static_cast<double>(start)); }

void Gradient::reconfigure(Span span) {
  span_ = span;
  if (limit() < span.floor || limit() > span.ceiling) move_to(limit_);
}

std::int64_t Gradient::limit() const { return static_cast<std::int64_t>(limit_); }

void Gradient::observe(Micros now, Outcome outcome, Micros latency, std::int64_t in_flight) {
  if (round_.to_skip > 0) {
    if (in_flight <= limit()) round_.to_skip = std::min(round_.to_skip, in_flight * 2) - 1;
    return;
  }
  if (round_.calls() == 0) round_.began = now;
  (outcome == Outcome::ok ? round_.ok : round_.failed).add(static_cast<double>(std::max<Micros>(latency, 1)));
  round_.in_flight += static_cast<double>(in_flight);
  round_.peak = std::max(round_.peak, in_flight);
  if (round_is_over(now)) move_to(conclude());
}

bool Gradient::round_is_over(Micros now) const {
  if (now - round_.began < shortest_round) return false;
  if (round_.calls() < std::max(fewest_calls, 2 * static_cast<double>(round_.peak))) return false;
  const Sample seen = round_.latencies();
  return round_.calls() >= most_calls || (seen.count >= fewest_calls && seen.error() <= precision * seen.mean());
}

double Gradient::conclude() {
  const Sample latencies = round_.latencies();
  const Point seen{.in_flight = round_.in_flight / round_.calls(), .latency = latencies.mean()};
  if (latencies.count > 2 * round_.ok.count) return seen.latency > baseline_ ? seen.in_flight / 2 : limit_;
  if (probing_) return conclude_probe(seen);
  if (baseline_ == 0) baseline_ = seen.latency;
  baseline_ = std::min(baseline_, seen.latency + (2 * latencies.error()));
  if (round_.peak >= limit() && --rounds_to_probe_ < 0) return probe(seen);
  if (seen.in_flight < before_cuts_.in_flight * 0.6 && seen.latency > before_cuts_.latency * 0.85) {
    baseline_ = seen.latency;
  }
  return follow(seen);
}

double Gradient::probe(Point from) {
  probing_ = true;
  before_cuts_ = from;
  return from.in_flight / 2;
}

double Gradient::conclude_probe(Point seen) {
  const bool queue_left = seen.latency < before_cuts_.latency * 0.75 && seen.latency < baseline_ * 0.8;
  baseline_ = seen.latency;
  if (queue_left && limit() > span_.floor) return probe(seen);
  probing_ = false;
  rounds_to_probe_ = rounds_between_probes;
  return follow(seen);
}

double Gradient::follow(Point seen) {
  const double gradient = std::max(tolerance * baseline_ / seen.latency, 0.5);
  if (gradient >= 1) {
    before_cuts_ = {};
    return std::max(limit_, (static_cast<double>(round_.peak) * gradient) + 1);
  }
  if (before_cuts_.in_flight == 0 || seen.in_flight < before_cuts_.in_flight * 0.6) before_cuts_ = seen;
  if (limit() == span_.floor) baseline_ = seen.latency;
  return (std::min(limit_, static_cast<double>(round_.peak)) * gradient) + 0.5;
}

void Gradient::move_to(double limit) {
  limit_ = std::clamp(limit, static_cast<double>(span_.floor), static_cast<double>(span_.ceiling));
  round_ = {.to_skip = this->limit()};
}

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
