#include "redis/prefetch/share.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

namespace weir::redis {
namespace {

/// Keeps a fraction such as 0.3 from rounding a whole number of permits up to the next.
constexpr double rounding_error = 1e-6;

double seconds(Micros length) { return static_cast<double>(length) / 1e6; }

Micros whole_micros(double length) {
  return static_cast<Micros>(std::ceil(std::clamp(length, 0.0, static_cast<double>(detail::never))));
}

}  // namespace

double rate_of(const detail::Rule& rule) {
  const Algorithm& algorithm = rule.spec.algorithm;
  return static_cast<double>(std::max<std::int64_t>(algorithm.count(), 1)) /
         seconds(detail::effective_period(algorithm));
}

double fair_fraction(std::uint32_t weight, std::vector<Report::Entry> others, double rate) {
  std::erase_if(others, [](const Report::Entry& other) { return other.weight == 0 || !(other.demand > 0); });
  std::ranges::sort(others, {}, [](const Report::Entry& other) { return other.demand / other.weight; });
  double weights = weight;
  for (const Report::Entry& other : others) weights += other.weight;
  double left = 1;
  for (const Report::Entry& other : others) {
    if (other.demand / rate >= left * other.weight / weights) break;
    left -= other.demand / rate;
    weights -= other.weight;
  }
  return left * weight / weights;
}

double Demand::expected(Micros now) const {
  return std::max(last_rate_, asked_ / seconds(std::max(now - since_, batch_span))) * seconds(batch_span);
}

double Demand::claim(Micros now, double most) {
  last_rate_ = std::max(asked_, 0.0) / seconds(std::max(now - since_, batch_span));
  // Callers who wait ask only as fast as they are served, so a node that refuses any claims more than it saw.
  const double claim = std::min(refused_ ? 2 * last_rate_ : last_rate_, most);
  // A claim falls slowly, or the others would take the permits that each lull seems to spare.
  usual_claim_ += (claim - usual_claim_) / 3;
  since_ = now;
  asked_ = 0;
  refused_ = false;
  return std::max(claim, usual_claim_);
}

Allowance::Allowance(const detail::Rule& rule, Micros now)
    : size_(static_cast<double>(rule.size)),
      rate_(rate_of(rule)),
      by_window_(rule.info.kind == Algorithm::Kind::fixed_window),
      credit_(size_),
      credited_at_(now) {}

void Allowance::set_fraction(double fraction, Micros now) {
  credit_ = room(now);
  credited_at_ = now;
  fraction_ = fraction;
}

Micros Allowance::time_to_gather(std::int64_t permits) const {
  return by_window_ ? 0 : std::min(whole_micros(static_cast<double>(permits) / pace()), batch_span);
}

/// Enough that a node which loses a race for a permit does not lose its turn too.
double Allowance::slack() const { return std::max(pace() * 2 * batch_span, 2 * cost_); }

double Allowance::room(Micros now) const {
  if (by_window_) return std::ceil(fraction_ * size_ - rounding_error) - (now < window_end_ ? used_in_window_ : 0);
  return std::min(credit_ + pace() * static_cast<double>(now - credited_at_), std::max(fraction_ * size_, slack()));
}

Micros Allowance::wait(std::int64_t batch, Micros now) const {
  if (fraction_ >= 1) return 0;
  if (by_window_) return now >= window_end_ || room(now) > 0 ? 0 : window_end_ - now;
  const double worth_fetching = std::min(static_cast<double>(batch), pace() * batch_span);
  return whole_micros((worth_fetching - room(now) - rounding_error) / pace());
}

std::int64_t Allowance::cut(std::int64_t wanted, Micros now) const {
  if (fraction_ >= 1) return wanted;
  return static_cast<std::int64_t>(std::clamp(room(now) + rounding_error, 0.0, static_cast<double>(wanted)));
}

void Allowance::spend(const Take& take, Micros reset_after, Micros now) {
  const auto taken = static_cast<double>(take.taken);
  if (by_window_) {
    if (take.taken == 0) return;
    const Micros window = take.at.now + reset_after;
    used_in_window_ = taken + (std::exchange(window_, window) == window ? used_in_window_ : 0);
    window_end_ = now + reset_after;
    return;
  }
  cost_ = static_cast<double>(take.least);
  credit_ = room(now) - taken;
  credited_at_ = now;
  if (fraction_ >= 1) credit_ = std::max(credit_, 0.0);
  // Credit saved up while the limit is spent would let the quickest node take whatever comes free next.
  if (take.taken < take.most) credit_ = std::min(credit_, slack());
}

void Allowance::refund(std::int64_t permits, Micros window) {
  if (!by_window_) credit_ += static_cast<double>(permits);
  if (by_window_ && window == window_) used_in_window_ -= static_cast<double>(permits);
}

}  // namespace weir::redis
