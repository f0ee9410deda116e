#pragma once

// How the nodes divide a limit. Redis's own count stays the hard cap, so these are estimates in floating point.

#include <cstdint>
#include <vector>

#include "redis/script/steps.hpp"

namespace weir::redis {

/// A batch is about this much of a node's demand.
inline constexpr Micros batch_span = 50'000;

/// The long-run rate of `rule`, in permits a second.
double rate_of(const detail::Rule& rule);

/// How much of `rate` a node of that weight may use, however much it wants: weighted max-min fairness. A node that
/// wants less than its part is satisfied, and the rest is divided again.
double fair_fraction(std::uint32_t weight, std::vector<Report::Entry> others, double rate);

/// How fast this node's callers ask, whether or not they are refused.
class Demand {
 public:
  explicit Demand(Micros now) : since_(now) {}

  /// Negative for permits that were not needed after all.
  void count(std::int64_t cost) { asked_ += static_cast<double>(cost); }
  void count_refused(std::int64_t cost) {
    count(cost);
    refused_ = true;
  }

  /// What to expect in the next `batch_span`. It follows a rise at once.
  [[nodiscard]] double expected(Micros now) const;
  /// Ends a span of measuring, and gives the permits a second to claim from the other nodes.
  double claim(Micros now, double most);

 private:
  Micros since_;
  double asked_ = 0;
  bool refused_ = false;
  double last_rate_ = 0;
  double usual_claim_ = 0;
};

/// Holds a node's fetches to its fraction of a limit: of each window if they are fixed, and otherwise of the rate.
class Allowance {
 public:
  Allowance(const detail::Rule& rule, Micros now);

  void set_fraction(double fraction, Micros now);
  /// The largest batch, which leaves most of this node's part in Redis.
  [[nodiscard]] double largest_batch() const { return fraction_ * size_ / 4; }
  /// How long this node's part of the rate takes to make that many permits, up to `batch_span`. 0 in a fixed
  /// window.
  [[nodiscard]] Micros time_to_gather(std::int64_t permits) const;

  /// How long until a fetch of about `batch` is within the allowance.
  [[nodiscard]] Micros wait(std::int64_t batch, Micros now) const;
  /// How much of `wanted` is within it. A cost is fetched whole even so, into debt.
  [[nodiscard]] std::int64_t cut(std::int64_t wanted, Micros now) const;
  void spend(const Take& take, Micros reset_after, Micros now);
  /// Stands for the window of the last fetch.
  [[nodiscard]] Micros window() const { return window_; }
  void refund(std::int64_t permits, Micros window);

 private:
  [[nodiscard]] double room(Micros now) const;
  [[nodiscard]] double pace() const { return fraction_ * rate_ / 1e6; }
  [[nodiscard]] double slack() const;

  double size_;
  double rate_;
  bool by_window_;
  double fraction_ = 1;
  double cost_ = 1;

  double credit_;
  Micros credited_at_;

  double used_in_window_ = 0;
  Micros window_ = 0;      ///< its end on Redis's clock, which says which window a fetch fell in
  Micros window_end_ = 0;  ///< on this node's
};

}  // namespace weir::redis
