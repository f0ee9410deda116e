#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>

#include "algorithms/ring.hpp"
#include "weir/detail/kernel.hpp"

namespace weir::detail {

/// The sliding window: never more than `size` in any period.
///
/// Each entry has the time of an admission and the running total through it, and the ring's note is the total
/// before its first entry. What any stretch holds is then one subtraction, and a retry time one search.
/// For example, at 2/min with entries at 0 s and 10 s, a call at 20 s lacks 1, which leaves at 60 s.
struct SlidingLog {
  using State = Ring;

  /// Past this many entries, those in the same thousandth of a period share one, timed by the latest.
  static constexpr std::size_t exact_entries = 10'000;

  std::int64_t size = 0;
  Micros period = 0;
  Micros keep = 0;  ///< the longest period among the overrides that share this state

  [[nodiscard]] Verdict plan(State log, Moment at, const Ask& ask) const {
    const std::int64_t wanted = ask.ahead + ask.cost;
    const std::int64_t rounds = wanted <= size ? 0 : (wanted - 1) / size;
    const std::size_t first = log.first_after(at.now - period);
    const std::int64_t lacking = weight_from(log, first) + wanted - rounds * size - size;
    if (lacking <= 0) return {.wait = times(rounds, period)};
    const std::uint64_t base = total_before(log, first);
    const std::size_t last_to_leave = log.search(
        first, [&](const Ring::Entry& entry) { return static_cast<std::int64_t>(entry.value - base) >= lacking; });
    return {.wait = log[last_to_leave].time + period - at.now + times(rounds, period)};
  }

  /// The bytes that commit() would add.
  [[nodiscard]] std::size_t growth(State log, Moment at) const {
    const bool has_room = !log.full() || (!log.empty() && (log[0].time <= at.now - keep || merges(log, at.now)));
    return has_room ? 0 : log.bytes_to_grow();
  }

  Micros commit(State& log, Moment at, std::int64_t cost) const {
    if (const std::size_t gone = log.first_after(at.now - keep); gone > 0) {
      log.note() = log[gone - 1].value;
      log.drop_front(gone);
    }
    const std::uint64_t total = total_before(log, log.size()) + std::min(cost, never - weight_from(log, 0));
    if (merges(log, at.now)) {
      log.back() = {std::max(log.back().time, at.now), total};
    } else {
      log.push_back({at.now, total});
    }
    if (log.size() > 16) {  // both ends walk through memory too slowly for the CPU to notice
      __builtin_prefetch(&log[4]);
      __builtin_prefetch(&log[log.size() + 4], 1);
    }
    return log.back().time;
  }

  void refund(State& log, Moment at, const Refund& refund) const {
    const std::size_t own = log.first_after(refund.mark - 1);
    const bool dropped = own == 0 && !log.empty() && log[0].time - refund.mark >= grain();
    if (own == log.size() || dropped || refund.mark <= at.now - keep) return;
    const auto amount = std::min<std::uint64_t>(refund.amount, log[own].value - total_before(log, own));
    for (std::size_t index = own; index < log.size(); ++index) log[index].value -= amount;
    while (!log.empty() && weight_from(log, log.size() - 1) == 0) log.keep_first(log.size() - 1);
  }

  [[nodiscard]] Standing standing(State log, Moment at) const {
    const std::int64_t used = weight_from(log, log.first_after(at.now - period));
    return {.remaining = std::max<std::int64_t>(size - used, 0),
            .reset_after = used == 0 ? 0 : log.back().time + period - at.now};
  }

  [[nodiscard]] Micros expiry(State log) const { return log.empty() ? 0 : log.back().time + keep; }

 private:
  static std::uint64_t total_before(State log, std::size_t index) {
    if (index > 0) return log[index - 1].value;
    return log.block() == nullptr ? 0 : log.note();
  }
  static std::int64_t weight_from(State log, std::size_t index) {
    return static_cast<std::int64_t>(total_before(log, log.size()) - total_before(log, index));
  }

  [[nodiscard]] Micros grain() const { return period / 1000; }
  [[nodiscard]] bool merges(State log, Micros now) const {
    if (log.empty()) return false;
    return now <= log.back().time || (log.size() >= exact_entries && now / grain() == log.back().time / grain());
  }
};

}  // namespace weir::detail
