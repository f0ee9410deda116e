#include "store/bound_checker.hpp"

#include <algorithm>
#include <span>

namespace weir::testing {
namespace {

using History = std::span<const Admission>;

Exact total(History history, Duration from, Duration before = Duration::max()) {
  Exact sum = 0;
  for (const Admission& admission : history)
    sum += admission.at >= from && admission.at < before ? admission.cost : 0;
  return sum;
}

/// Whether `permits` are no more than the algorithm's rate gives in `time`.
bool rate_covers(const Algorithm& algorithm, Exact permits, Duration time) {
  return permits * algorithm.period().length().count() <= Exact{algorithm.count()} * time.count();
}

/// Whether the last admission was within the bound, given those before it.
bool last_fits(const Algorithm& algorithm, History history) {
  const Algorithm::Options& options = algorithm.options();
  const Duration period = algorithm.period().length();
  const Duration now = history.back().at;
  Duration window = now - now % std::max(period, Duration{1});
  switch (algorithm.kind()) {
    case Algorithm::Kind::token_bucket:
    case Algorithm::Kind::leaky_bucket:
      return std::ranges::all_of(history, [&](const Admission& first) {
        return rate_covers(algorithm, total(history, first.at) - algorithm.size(), now - first.at);
      });
    case Algorithm::Kind::fixed_window:
      if (options.align == Align::first_request) {
        window = history.front().at;
        for (const Admission& admission : history) window = admission.at >= window + period ? admission.at : window;
      }
      return total(history, window) <= algorithm.count();
    case Algorithm::Kind::sliding_window:
      return total(history, now - period - options.margin.value_or(Duration{}) + Duration{1}) <= algorithm.count();
    case Algorithm::Kind::sliding_counter:
      return total(history, window - period, window) * (window + period - now).count() <=
             (algorithm.count() - total(history, window)) * period.count();
    case Algorithm::Kind::warm_up:
      return history.size() < 2 || rate_covers(algorithm, history.rbegin()[1].cost, now - history.rbegin()[1].at);
    case Algorithm::Kind::concurrency:
      break;
  }
  return std::ranges::count_if(history.first(history.size() - 1),
                               [&](const Admission& earlier) { return earlier.ended > now; }) < algorithm.count();
}

}  // namespace

bool within_bound(const Algorithm& algorithm, const std::vector<Admission>& history) {
  for (std::size_t length = 1; length <= history.size(); ++length) {
    if (!last_fits(algorithm, History(history).first(length))) return false;
  }
  return true;
}

bool evenly_spaced(const Algorithm& algorithm, const std::vector<Admission>& history) {
  const auto too_close = [&](const Admission& first, const Admission& next) {
    return !rate_covers(algorithm, first.cost, next.went - first.went + Duration{1});
  };
  return std::ranges::adjacent_find(history, too_close) == history.end();
}

}  // namespace weir::testing
