#include "engine/circuit.hpp"

#include <algorithm>
#include <iterator>
#include <string>

#include "weir/bounds.hpp"
#include "weir/error.hpp"

namespace weir {

void Breaker::validate() const {
  constexpr std::int64_t max_probes = 1000;
  const auto check_length = [](const std::string& key, Duration length) {
    if (length < bounds::min_period || length > bounds::max_period) {
      throw InvalidRule("`" + key + "` must be from 1 ms to 366 days");
    }
  };
  const auto check_rate = [](const std::string& key, Portion rate) {
    if (rate <= percent(0) || rate > percent(100)) throw InvalidRule("`" + key + "` must be above 0%, up to 100%");
  };
  if (min_calls < 1 || min_calls > bounds::max_count) throw InvalidRule("`min_calls` must be from 1 to 10^12");
  if (probes < 1 || probes > max_probes) throw InvalidRule("`probes` must be from 1 to 1000");
  check_length("window", window);
  check_length("open_for", open_for);
  if (slow_call) check_length("slow_call", *slow_call);
  check_rate("failure_rate", failure_rate);
  check_rate("slow_rate", slow_rate);
}

namespace detail {

void Circuit::Calls::add(const Calls& more, std::int64_t sign) {
  all += sign * more.all;
  failed += sign * more.failed;
  slow += sign * more.slow;
}

Circuit::Circuit(const Breaker& settings) : settings_(settings) {}

void Circuit::reconfigure(const Breaker& settings) {
  if (settings.window != settings_.window) clear_window();
  settings_ = settings;
  passed_ = std::min(passed_, settings.probes - 1);  // only a report closes it, so one must be still to come
}

bool Circuit::has_free_place() const { return passed_ + std::ssize(probes_) < settings_.probes; }

Circuit::Entry Circuit::look(Micros now) const {
  if (state_ == BreakerState::closed || (state_ == BreakerState::half_open && has_free_place())) return {};
  const Micros since = state_ == BreakerState::open ? changed_ : probes_.front().entered;
  return {.wait = std::max<Micros>(since + settings_.open_for.count() - now, 0)};
}

Circuit::Entry Circuit::enter(Micros now) {
  const Entry entry = look(now);
  if (state_ == BreakerState::closed || entry.wait > 0) return entry;
  if (state_ == BreakerState::open) become(BreakerState::half_open, changed_ + settings_.open_for.count());
  if (!has_free_place()) probes_.erase(probes_.begin());
  probes_.push_back({.name = ++last_probe_, .entered = now});
  return {.probe = last_probe_};
}

void Circuit::withdraw(std::uint64_t probe) {
  std::erase_if(probes_, [probe](const Probe& each) { return each.name == probe; });
}

void Circuit::report(Micros began, Micros now, Outcome outcome, Micros latency) {
  if (began < changed_ || state_ == BreakerState::open) return;
  const bool slow = settings_.slow_call && latency >= settings_.slow_call->count();
  if (state_ == BreakerState::half_open) return judge_probe(began, now, outcome, slow);
  if (outcome == Outcome::ignored) return;

  count(now, {.all = 1, .failed = outcome == Outcome::failed ? 1 : 0, .slow = slow ? 1 : 0});
  const auto reaches = [this](std::int64_t calls, Portion rate) {
    return product(calls, Portion::whole) >= product(window_.all, rate.millionths);
  };
  const bool too_slow = settings_.slow_call && reaches(window_.slow, settings_.slow_rate);
  if (window_.all >= settings_.min_calls && (too_slow || reaches(window_.failed, settings_.failure_rate))) {
    become(BreakerState::open, now);
  }
}

void Circuit::count(Micros now, const Calls& call) {
  const auto slice = [this](std::int64_t number) -> Calls& {
    return slices_.at(((number % slices_a_window) + slices_a_window) % slices_a_window);
  };
  const std::int64_t present = now * slices_a_window / settings_.window.count();
  newest_slice_ = std::max(newest_slice_, present - slices_a_window);
  while (newest_slice_ < present) {
    Calls& oldest = slice(++newest_slice_);
    window_.add(oldest, -1);
    oldest = {};
  }
  slice(newest_slice_).add(call, 1);
  window_.add(call, 1);
}

void Circuit::judge_probe(Micros began, Micros now, Outcome outcome, bool slow) {
  // A replaced probe is older than all that have a place, so it finds none to free.
  const auto later = std::ranges::upper_bound(probes_, began, {}, &Probe::entered);
  if (later != probes_.begin()) probes_.erase(std::prev(later));
  if (outcome == Outcome::ignored) return;
  if (outcome == Outcome::failed || slow) return become(BreakerState::open, now);
  if (++passed_ >= settings_.probes) become(BreakerState::closed, now);
}

void Circuit::become(BreakerState state, Micros now) {
  state_ = state;
  changed_ = now;
  if (state == BreakerState::open) ++openings_;
  probes_.clear();
  passed_ = 0;
  clear_window();
}

void Circuit::clear_window() {
  slices_ = {};
  newest_slice_ = -never;
  window_ = {};
}

BreakerState Circuit::state(Micros now) const {
  return state_ == BreakerState::open && look(now).wait == 0 ? BreakerState::half_open : state_;
}

}  // namespace detail
}  // namespace weir
