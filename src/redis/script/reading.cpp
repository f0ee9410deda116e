#include "redis/script/reading.hpp"

#include <algorithm>
#include <variant>

#include "redis/script/script_rule.hpp"

namespace weir::redis {
namespace {

using namespace detail;  // NOLINT(google-build-using-namespace)
using Figures = std::array<std::int64_t, 4>;

/// A stand-in for a long ring, with at most two entries.
class MiniatureRing {
 public:
  MiniatureRing() = default;
  MiniatureRing(const MiniatureRing&) = delete;
  MiniatureRing& operator=(const MiniatureRing&) = delete;
  ~MiniatureRing() { ring.clear(); }

  void add(Micros time, std::int64_t value) { ring.push_back({time, static_cast<std::uint64_t>(value)}); }

  Ring ring;
};

// Each with_state() makes a kernel's state from the figures, and gives `use` that and the kernel to read it with.

/// Under another override, a bucket has this rule's size but drains at the rate that last charged it.
template <class Use>
auto with_state(Bucket bucket, const Figures& figures, Use use) {
  const auto [whole, part, ticks_per_micro, ticks_per_permit] = figures;
  if (ticks_per_micro > 0 && ticks_per_permit > 0) {
    bucket.ticks_per_micro = ticks_per_micro;
    bucket.ticks_per_permit = ticks_per_permit;
  }
  return use(bucket, bucket.tick_at(whole) + part);
}

template <class Use>
auto with_state(const FixedWindow& window, const Figures& figures, Use use) {
  return use(window, FixedWindow::State{figures[0], figures[1]});
}

template <class Use>
auto with_state(const SlidingCounter& counter, const Figures& figures, Use use) {
  return use(counter, SlidingCounter::State{figures[0], figures[1], figures[2]});
}

template <class Use>
auto with_state(const WarmUp& warm_up, const Figures& figures, Use use) {
  const auto per_micro = static_cast<Micros>(warm_up.ticks_per_micro());
  const std::uint64_t warmth = times(figures[1], per_micro) + std::min(figures[2], per_micro - 1);
  return use(warm_up, WarmUp::State{figures[0], std::min(warmth, warm_up.warm())});
}

/// All the weight but one permit leaves with the entry that the ask waits for.
template <class Use>
auto with_state(const SlidingLog& log, const Figures& figures, Use use) {
  const auto [used, last_to_leave, newest, wanted] = figures;
  MiniatureRing entries;
  if (used > 1) entries.add(last_to_leave, used - 1);
  if (used > 0) entries.add(newest, used);
  return use(log, entries.ring);
}

/// Every lease ends with the first.
template <class Use>
auto with_state(const Slots& slots, const Figures& figures, Use use) {
  const std::int64_t held = figures[0];
  if (held == 0 || figures[1] >= never) return use(slots, Slots::State{.leases = {}, .pinned = held});
  MiniatureRing leases;
  leases.add(figures[1], held);
  leases.ring.note() = held;
  return use(slots, Slots::State{.leases = leases.ring});
}

Figures charged(const Bucket& bucket, const Figures& figures, Moment at, std::int64_t cost) {
  Wide state = with_state(bucket, figures, [&](const Bucket& writer, Wide written) {
    return same_rate(writer, bucket) ? written : bucket.carried_from(writer, written, at.now);
  });
  bucket.commit(state, at, cost);
  const auto whole = static_cast<Micros>(divide(state, bucket.ticks_per_micro));
  return {whole, static_cast<std::int64_t>(state - bucket.tick_at(whole)),
          static_cast<std::int64_t>(bucket.ticks_per_micro), static_cast<std::int64_t>(bucket.ticks_per_permit)};
}

Figures figures_of(const FixedWindow& /*kernel*/, FixedWindow::State state) { return {state.end, state.count}; }
Figures figures_of(const SlidingCounter& /*kernel*/, SlidingCounter::State state) {
  return {state.end, state.current, state.previous};
}
Figures figures_of(const WarmUp& kernel, WarmUp::State state) {
  return {state.next_free, static_cast<std::int64_t>(state.warmth / kernel.ticks_per_micro()),
          static_cast<std::int64_t>(state.warmth % kernel.ticks_per_micro())};
}

template <class Chosen>
Figures charged(const Chosen& chosen, const Figures& figures, Moment at, std::int64_t cost) {
  return with_state(chosen, figures, [&](const Chosen& kernel, auto state) {
    kernel.commit(state, at, cost);
    return figures_of(kernel, state);
  });
}

Figures charged(const SlidingLog& log, const Figures& figures, Moment at, std::int64_t cost) {
  return {figures[0] + cost, at.now - log.period + 1, std::max(figures[2], at.now), figures[3]};
}

Figures charged(const Slots& /*kernel*/, const Figures& figures, Moment at, std::int64_t /*cost*/) {
  return {figures[0] + 1, at.now + 1};
}

}  // namespace

Verdict Reading::plan(const Rule& rule, Moment at, Ask ask) const {
  ask.ahead += others_ahead;
  Figures known = figures;
  if (const auto* log = std::get_if<SlidingLog>(&rule.kernel); log != nullptr && log->size > 0) {
    // An ask that spans more periods may wait for an earlier entry, whose time is not known.
    if ((ask.ahead + ask.cost - 1) / log->size != (known[3] - 1) / log->size)
      known[1] = std::min(known[1], at.now - log->period);
  }
  const auto plan_it = [&](const auto& kernel, const auto& state) { return kernel.plan(state, at, ask); };
  return std::visit([&](const auto& kernel) { return with_state(kernel, known, plan_it); }, rule.kernel);
}

Standing Reading::standing(const Rule& rule, Moment at) const {
  const auto read_it = [&](const auto& kernel, const auto& state) { return kernel.standing(state, at); };
  return std::visit([&](const auto& kernel) { return with_state(kernel, figures, read_it); }, rule.kernel);
}

Standing Reading::standing_after(const Rule& rule, Moment at, std::int64_t cost) const {
  return after(rule, at, cost).standing(rule, at);
}

Reading Reading::after(const Rule& rule, Moment at, std::int64_t cost) const {
  Reading next = *this;
  next.figures = std::visit([&](const auto& kernel) { return charged(kernel, figures, at, cost); }, rule.kernel);
  return next;
}

}  // namespace weir::redis
