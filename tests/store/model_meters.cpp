#include <algorithm>

#include "store/model.hpp"

namespace weir::testing {
namespace {

Exact rounded_up(Exact dividend, Exact divisor) { return (dividend + divisor - 1) / divisor; }

class RateMeter : public Meter {
 public:
  explicit RateMeter(const Algorithm& algorithm)
      : count(algorithm.count()), period(algorithm.period().length().count()), options(algorithm.options()) {}

 protected:
  /// The cost of the charges whose end lies after `after` and no later than `until`.
  [[nodiscard]] Exact ending(std::int64_t after, std::int64_t until = INT64_MAX) const {
    Exact sum = 0;
    for (const Charge& charge : charges) sum += charge.end > after && charge.end <= until ? charge.cost : 0;
    return sum;
  }
  [[nodiscard]] std::int64_t window_end(std::int64_t time) const { return (time / period + 1) * period; }

  Exact count;
  std::int64_t period;
  Algorithm::Options options;
};

/// Tokens are kept multiplied by the period, so that a microsecond adds a whole number of them.
class BucketMeter : public RateMeter {
 public:
  explicit BucketMeter(const Algorithm& algorithm)
      : RateMeter(algorithm),
        leaky_(algorithm.kind() == Algorithm::Kind::leaky_bucket),
        full_((leaky_ ? options.queue.value_or(0) + 1 : options.burst.value_or(algorithm.count())) * Exact{period}),
        tokens_(full_) {}

  [[nodiscard]] bool passes(std::int64_t time, std::int64_t cost) const override {
    return tokens_at(time) >= Exact{cost} * period;
  }
  [[nodiscard]] std::int64_t delay(std::int64_t time) const override {
    return leaky_ ? static_cast<std::int64_t>(rounded_up(full_ - tokens_at(time), count)) : 0;
  }
  void refund(std::int64_t time, std::size_t number, std::int64_t amount) override {
    const Exact not_refilled = Exact{charges[number].cost} * period - (time - charges[number].time) * count;
    add(time, std::clamp(not_refilled, Exact{0}, Exact{amount} * period));
  }

 private:
  void record(Charge& charge) override { add(charge.time, -Exact{charge.cost} * period); }
  [[nodiscard]] Exact tokens_at(std::int64_t time) const {
    return std::min(full_, tokens_ + (time - since_) * count);
  }
  void add(std::int64_t time, Exact tokens) {
    tokens_ = tokens_at(time) + tokens;
    since_ = time;
  }

  bool leaky_;
  Exact full_;
  Exact tokens_;
  std::int64_t since_ = 0;
};

/// Fixed windows, sliding windows and slots differ only in when a charge stops counting.
class ExpiringMeter : public RateMeter {
 public:
  explicit ExpiringMeter(const Algorithm& algorithm) : RateMeter(algorithm), kind_(algorithm.kind()) {}
  [[nodiscard]] bool passes(std::int64_t time, std::int64_t cost) const override {
    return ending(time) + cost <= count;
  }

 private:
  void record(Charge& charge) override {
    if (kind_ == Algorithm::Kind::sliding_window) {
      charge.end = charge.time + period + options.margin.value_or(Duration{}).count();
    } else if (options.align == Align::first_request) {
      charge.end = !charges.empty() && charges.back().end > charge.time ? charges.back().end : charge.time + period;
    } else if (kind_ == Algorithm::Kind::fixed_window) {
      charge.end = window_end(charge.time);
    }
  }

  Algorithm::Kind kind_;
};

class CounterMeter : public RateMeter {
 public:
  using RateMeter::RateMeter;
  [[nodiscard]] bool passes(std::int64_t time, std::int64_t cost) const override {
    const Exact previous = ending(time - period, time);
    return (ending(time) + cost) * period + previous * (period - time % period) <= count * period;
  }

 private:
  void record(Charge& charge) override { charge.end = window_end(charge.time); }
};

/// Guava's stored permits, multiplied by the period. At most `over * count` are stored. Taking one costs the
/// stable interval in the lower half, rising in a line to three times that at the top.
class WarmUpMeter : public RateMeter {
 public:
  explicit WarmUpMeter(const Algorithm& algorithm)
      : RateMeter(algorithm), most_(options.over->count() * count), stored_(most_) {}
  [[nodiscard]] bool passes(std::int64_t time, std::int64_t cost) const override {
    return time >= next_free_ && cost <= count;
  }

 private:
  void record(Charge& charge) override {
    const Exact cooling = (charge.time - next_free_) * count - Exact{3} * period;
    stored_ = std::min(most_, stored_ + std::max(cooling, Exact{0}));
    next_free_ = std::max(next_free_, charge.time);
    for (std::int64_t step = 0; step < charge.cost; ++step) {
      const Exact left = std::max(stored_ - period, Exact{0});
      const Exact price = 2 * most_ * period + triangle(stored_) - triangle(left);
      next_free_ += static_cast<std::int64_t>(rounded_up(price, 2 * most_ * count));
      stored_ = left;
    }
  }
  /// The area above the stable price from the threshold up to `stored`, multiplied by twice the most stored.
  [[nodiscard]] Exact triangle(Exact stored) const {
    const Exact side = std::max(2 * stored - most_, Exact{0});
    return side * side;
  }

  Exact most_;
  Exact stored_;
  std::int64_t next_free_ = 0;
};

}  // namespace

std::size_t Meter::charge(std::int64_t time, std::int64_t cost) {
  Charge added{time, cost};
  record(added);
  charges.push_back(added);
  return charges.size() - 1;
}

std::shared_ptr<Meter> make_meter(const Algorithm& algorithm) {
  using enum Algorithm::Kind;
  const Algorithm::Kind kind = algorithm.kind();
  if (kind == token_bucket || kind == leaky_bucket) return std::make_shared<BucketMeter>(algorithm);
  if (kind == sliding_counter) return std::make_shared<CounterMeter>(algorithm);
  if (kind == warm_up) return std::make_shared<WarmUpMeter>(algorithm);
  return std::make_shared<ExpiringMeter>(algorithm);
}

}  // namespace weir::testing
