#include "weir/algorithm.hpp"

#include <array>
#include <string>
#include <utility>

#include "algorithms/warm_up.hpp"
#include "weir/bounds.hpp"
#include "weir/detail/kernel.hpp"
#include "weir/error.hpp"

namespace weir {
namespace {

using Kind = Algorithm::Kind;

std::int64_t checked_count(std::string_view what, std::int64_t count, std::int64_t least) {
  if (count < least || count > bounds::max_count) {
    throw InvalidRule(std::string(what) + " must be from " + std::to_string(least) + " to 10^12, not " +
                      std::to_string(count));
  }
  return count;
}

Duration checked_length(std::string_view what, Duration length) {
  if (length < bounds::min_period || length > bounds::max_period) {
    throw InvalidRule(std::string(what) + " must be from 1 ms to 366 days");
  }
  return length;
}

template <class Option>
void inherit(Option& option, const Option& from) {
  if (!option) option = from;
}

}  // namespace

Algorithm::Algorithm(Kind kind, std::int64_t count, Period period)
    : kind_(kind),
      count_(checked_count("a count", count, 0)),
      period_(kind == Kind::concurrency ? Duration::zero() : period) {
  if (kind == Kind::concurrency) return;
  checked_length("a period", period.length());
  if (period.unit() == Period::Unit::month && kind != Kind::fixed_window) {
    throw InvalidRule("months differ in length, so only fixed_window takes them; use 30d");
  }
  if (kind == Kind::sliding_counter && period.length() % bounds::min_period != Duration::zero()) {
    throw InvalidRule("a sliding_counter's period must be whole milliseconds");
  }
}

Algorithm Algorithm::taking(std::string_view option, Kind owner) const {
  if (kind_ != owner) {
    throw InvalidRule(std::string(option) + " is an option of " + std::string(to_string(owner)) + ", not of " +
                      std::string(to_string(kind_)));
  }
  return *this;
}

Algorithm Algorithm::burst(std::int64_t tokens) const {
  Algorithm changed = taking("burst", Kind::token_bucket);
  changed.options_.burst = checked_count("burst", tokens, 0);
  return changed;
}

Algorithm Algorithm::queue(std::int64_t places) const {
  if (kind_ == Kind::sliding_window)
    throw InvalidRule("queue is an option of leaky_bucket; for a sliding window, have callers use `wait`");
  Algorithm changed = taking("queue", Kind::leaky_bucket);
  changed.options_.queue = checked_count("queue", places, 0);
  return changed;
}

Algorithm Algorithm::align(Align how) const {
  Algorithm changed = taking("align", Kind::fixed_window);
  changed.options_.align = how;
  return changed;
}

Algorithm Algorithm::timezone(std::shared_ptr<const TimeZone> zone) const {
  Algorithm changed = taking("timezone", Kind::fixed_window);
  changed.options_.timezone = std::move(zone);
  return changed;
}

Algorithm Algorithm::margin(Duration extra) const {
  Algorithm changed = taking("margin", Kind::sliding_window);
  if (extra < Duration::zero() || extra > bounds::max_period)
    throw InvalidRule("margin must be from 0 to 366 days");
  changed.options_.margin = extra;
  return changed;
}

Algorithm Algorithm::over(Duration warming) const {
  Algorithm changed = taking("over", Kind::warm_up);
  changed.options_.over = checked_length("over", warming);
  return changed;
}

Algorithm Algorithm::lease(Duration life) const {
  Algorithm changed = taking("lease", Kind::concurrency);
  changed.options_.lease = checked_length("lease", life);
  return changed;
}

Algorithm Algorithm::inheriting(const Algorithm& base) const {
  Algorithm heir = *this;
  if (base.kind_ != kind_) return heir;
  inherit(heir.options_.burst, base.options_.burst);
  inherit(heir.options_.queue, base.options_.queue);
  inherit(heir.options_.align, base.options_.align);
  if (options_.align != Align::first_request) inherit(heir.options_.timezone, base.options_.timezone);
  inherit(heir.options_.margin, base.options_.margin);
  inherit(heir.options_.over, base.options_.over);
  inherit(heir.options_.lease, base.options_.lease);
  return heir;
}

void Algorithm::validate() const {
  if ((kind_ == Kind::token_bucket || kind_ == Kind::leaky_bucket) &&
      detail::product(size(), period_.length().count()) > detail::product(count_, bounds::max_refill.count())) {
    throw InvalidRule("this bucket would take more than 10 years to refill; raise its rate or make it smaller");
  }
  if (options_.align == Align::first_request && (options_.timezone || period_.unit() == Period::Unit::month)) {
    throw InvalidRule("a timezone or a month follows the calendar, so it cannot go with align: first_request");
  }
  if (kind_ == Kind::warm_up) {
    if (!options_.over) throw InvalidRule("warm_up needs `over`: how long it takes to reach the full rate");
    if (!detail::WarmUp(count_, period_.length().count(), options_.over->count()).exact()) {
      throw InvalidRule("this warm_up cannot be counted exactly; round its count or shorten `over`");
    }
  }
}

std::int64_t Algorithm::size() const {
  if (count_ == 0) return 0;
  return kind_ == Kind::leaky_bucket ? options_.queue.value_or(0) + 1 : options_.burst.value_or(count_);
}

std::string_view to_string(Kind kind) {
  constexpr std::array<std::string_view, 7> names{"token_bucket",   "leaky_bucket",    "fixed_window",
                                                  "sliding_window", "sliding_counter", "warm_up",
                                                  "concurrency"};
  return names.at(static_cast<std::size_t>(kind));
}

Algorithm token_bucket(std::int64_t count, Period period) { return {Kind::token_bucket, count, period}; }
Algorithm leaky_bucket(std::int64_t count, Period period) { return {Kind::leaky_bucket, count, period}; }
Algorithm fixed_window(std::int64_t count, Period period) { return {Kind::fixed_window, count, period}; }
Algorithm sliding_window(std::int64_t count, Period period) { return {Kind::sliding_window, count, period}; }
Algorithm sliding_counter(std::int64_t count, Period period) { return {Kind::sliding_counter, count, period}; }
Algorithm warm_up(std::int64_t count, Period period) { return {Kind::warm_up, count, period}; }
Algorithm concurrency(std::int64_t slots) { return {Kind::concurrency, slots, Duration::zero()}; }

}  // namespace weir
