#pragma once

#include <algorithm>
#include <atomic>
#include <cstddef>
#include <limits>
#include <vector>

#include "redis/client/client.hpp"
#include "system/timeline.hpp"

namespace weir::redis {

/// Estimates the time on each tag's primary, unless a manual clock stands in for them all. Thread-safe.
class RedisClock {
 public:
  using Micros = detail::Micros;

  explicit RedisClock(const detail::Timeline& time) : time_(time), leads_(time.manual() ? 0 : most_tags) {
    for (auto& lead : leads_) lead.store(unknown, std::memory_order_relaxed);
  }

  [[nodiscard]] bool manual() const { return time_.manual(); }
  [[nodiscard]] detail::Moment local() const { return time_.read(); }

  [[nodiscard]] detail::Moment estimate(Tag tag, detail::Moment here) const {
    return manual() ? here : detail::Moment{.now = here.now + lead(tag, here)};
  }

  /// Redis read `its_time` between `sent` and now. The estimate moves only as far as that proves it wrong, so a
  /// slow reply does not spoil it.
  void observe(Tag tag, Micros its_time, detail::Moment sent) {
    if (manual()) return;
    const Micros best = std::max(std::min(lead(tag, sent), its_time - sent.now), its_time - time_.now());
    leads_[tag % most_tags].store(best, std::memory_order_relaxed);
    latest_lead_.store(best, std::memory_order_relaxed);
  }

 private:
  static constexpr std::size_t most_tags = 16384;
  static constexpr Micros unknown = std::numeric_limits<Micros>::min();

  /// How far Redis's clock is ahead of the Timeline.
  [[nodiscard]] Micros lead(Tag tag, detail::Moment here) const {
    Micros known = leads_[tag % most_tags].load(std::memory_order_relaxed);
    if (known == unknown) known = latest_lead_.load(std::memory_order_relaxed);
    return known == unknown ? here.skew : known;
  }

  const detail::Timeline& time_;
  std::vector<std::atomic<Micros>> leads_;
  std::atomic<Micros> latest_lead_{unknown};
};

}  // namespace weir::redis
