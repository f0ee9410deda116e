#include "overload/simulation.hpp"

#include <algorithm>
#include <chrono>
#include <cmath>
#include <deque>
#include <iterator>
#include <random>

#include "overload/back_end.hpp"
#include "weir/engine.hpp"

namespace weir::overload {
namespace {

double sigma_of(Spread spread) {
  if (spread == Spread::constant) return 0;
  return spread == Spread::narrow ? 0.25 : 1.25;
}

/// With a mean of 1.
double log_normal(Spread spread, double deviations) {
  return std::exp(sigma_of(spread) * (deviations - (sigma_of(spread) / 2)));
}

}  // namespace

double Scenario::capacity(const Phase& phase) const {
  return std::round(workers * phase.workers) / (latency * phase.slowness);
}

double Scenario::unloaded_p99(const Phase& phase) const {
  return latency * phase.slowness * (spread == Spread::exponential ? std::log(100) : log_normal(spread, 2.3263));
}

class Run::Simulation {
 public:
  Simulation(Run& run, const std::optional<Limit>& limit)
      : run_(&run),
        scenario_(&run.scenario_),
        deadline_(scenario_->deadline()),
        random_(scenario_->seed),
        back_end_(scenario_->shares_cores) {
    for (int node = 0; limit && node < scenario_->nodes; ++node) {
      engines_.emplace_back(std::vector<Policy>{{"calls", {*limit}}}, MemoryStore({.clock = &clock_}));
    }
  }

  void play(const Phase& phase) {
    back_end_.set_workers(std::lround(scenario_->workers * phase.workers));
    std::exponential_distribution<> gap(phase.load * scenario_->capacity({}));
    const double end = now_ + phase.seconds;
    for (double arrival = now_ + gap(random_); now_ < end;) {
      const double finish = back_end_.next_finish();
      const double timeout = calls_.empty() ? no_time : calls_.front().began + deadline_;
      now_ = std::min({arrival, finish, timeout, end});
      back_end_.advance_to(now_);
      clock_.set(Time{std::chrono::round<Duration>(std::chrono::duration<double>(now_))});
      if (now_ == finish) {
        end_call(back_end_.finish(), Outcome::ok);
      } else if (now_ == timeout) {
        end_call(first_call_, Outcome::failed);
      } else if (now_ == arrival) {
        arrive(phase);
        arrival += gap(random_);
      }
    }
  }

 private:
  struct Call {
    double began;
    Permit permit;
    bool ended = false;
  };

  void arrive(const Phase& phase) {
    Permit permit;
    if (!engines_.empty()) {
      permit = engines_[random_() % engines_.size()].try_acquire({"calls"});
      if (!permit) return;
      auto& limits = run_->limits_;
      const std::int64_t limit = permit.limit()->count;
      if (limits.empty() || limits.back().second != limit) limits.emplace_back(now_, limit);
    }
    const std::size_t number = first_call_ + calls_.size();
    calls_.push_back({now_, std::move(permit)});
    if (std::bernoulli_distribution(phase.fast_failures)(random_)) return end_call(number, Outcome::failed);
    const double work = scenario_->spread == Spread::exponential
                            ? std::exponential_distribution<>()(random_)
                            : log_normal(scenario_->spread, std::normal_distribution<>()(random_));
    back_end_.add(number, work * scenario_->latency * phase.slowness);
  }

  void end_call(std::size_t number, Outcome outcome) {
    if (number < first_call_) return;  // its caller has given up
    Call& call = calls_[number - first_call_];
    call.permit.settle({.outcome = outcome});
    call.ended = true;
    run_->endings_.push_back({.time = now_, .latency = now_ - call.began, .good = outcome == Outcome::ok});
    for (; !calls_.empty() && calls_.front().ended; ++first_call_) calls_.pop_front();
  }

  Run* run_;
  const Scenario* scenario_;
  double deadline_;
  std::mt19937_64 random_;
  BackEnd back_end_;
  ManualClock clock_;
  std::deque<Engine> engines_;
  std::deque<Call> calls_;  ///< from the oldest that has not ended
  std::size_t first_call_ = 0;
  double now_ = 0;
};

Run::Run(const Scenario& scenario, const std::optional<Limit>& limit) : scenario_(scenario) {
  Simulation simulation(*this, limit);
  for (const Phase& phase : scenario.phases) simulation.play(phase);
}

Figures Run::between(double from, double to) const {
  const auto first = std::ranges::lower_bound(endings_, from, {}, &Ending::time);
  const auto last = std::ranges::lower_bound(endings_, to, {}, &Ending::time);
  if (first == last) return {.goodput = 0, .p99 = scenario_.deadline()};
  std::vector<double> latencies;
  std::ranges::transform(first, last, std::back_inserter(latencies), &Ending::latency);
  const auto p99 = latencies.begin() + (std::ssize(latencies) * 99 / 100);
  std::ranges::nth_element(latencies, p99);
  return {.goodput = static_cast<double>(std::ranges::count_if(first, last, &Ending::good)) / (to - from),
          .p99 = *p99};
}

Figures Run::score(std::size_t phase, double skipped) const {
  double start = 0;
  for (std::size_t earlier = 0; earlier < phase; ++earlier) start += scenario_.phases[earlier].seconds;
  const Phase& scored = scenario_.phases.at(phase);
  const Figures figures = between(start + (skipped * scored.seconds), start + scored.seconds);
  const double offered = scored.load * scenario_.capacity({}) * (1 - scored.fast_failures);
  return {.goodput = figures.goodput / std::min(scenario_.capacity(scored), offered),
          .p99 = figures.p99 / scenario_.unloaded_p99(scored)};
}

std::int64_t Run::limit_at(double time) const {
  const auto later = std::ranges::partition_point(limits_, [time](const auto& at) { return at.first <= time; });
  return later == limits_.begin() ? 0 : std::prev(later)->second;
}

}  // namespace weir::overload
