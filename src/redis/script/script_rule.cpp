#include "redis/script/script_rule.hpp"

#include <algorithm>
#include <variant>

#include "redis/script/bytes.hpp"

namespace weir::redis {
namespace {

using detail::Bucket;
using detail::Micros;

void write_history(ByteWriter& out, const RateHistory& history) {
  out.numbers(history.since).integer<4>(history.changes.size());
  for (const auto& [at, from, to] : history.changes) {
    out.numbers(at, from.ticks_per_micro, from.ticks_per_permit, to.ticks_per_micro, to.ticks_per_permit);
  }
  for (const Bucket& rate : history.in_force) out.numbers(rate.ticks_per_micro, rate.ticks_per_permit);
}

Micros last_change_from(const Bucket& rate, const RateHistory& history) {
  Micros last = -1;
  for (const auto& [at, from, to] : history.changes) {
    if (same_rate(from, rate)) last = std::max(last, at);
  }
  return last;
}

void write_warm_up(ByteWriter& out, const detail::WarmUp& warm_up, const Algorithm& algorithm) {
  const std::uint64_t per_micro = warm_up.ticks_per_micro();
  const Micros interval =
      algorithm.period().length().count() / (std::max<std::int64_t>(algorithm.count(), 1) / per_micro);
  detail::WarmUp::State cold;
  const Micros cold_price = warm_up.commit(cold, {}, 1);
  out.numbers(per_micro, interval, detail::divide_up(interval, per_micro), cold_price, warm_up.warm() / per_micro);
}

}  // namespace

ScriptRule::ScriptRule(const detail::Rule& rule, const RateHistory& history) : rule_(&rule) {
  ByteWriter out(text_);
  out.byte(rule.kernel.index()).numbers(rule.size);
  if (const auto* bucket = std::get_if<Bucket>(&rule.kernel)) {
    settled_after_ = last_change_from(*bucket, history);
    out.numbers(bucket->ticks_per_micro, bucket->ticks_per_permit)
        .byte(bucket->leaky)
        .byte(rule.info.count > 0 && !history.any_rate);
    write_history(out.numbers(settled_after_), history);
  } else if (const auto* window = std::get_if<detail::FixedWindow>(&rule.kernel)) {
    out.numbers(window->grid.period()).byte(window->from_first_request);
  } else if (const auto* counter = std::get_if<detail::SlidingCounter>(&rule.kernel)) {
    out.numbers(counter->grid.period());
  } else if (const auto* warm_up = std::get_if<detail::WarmUp>(&rule.kernel)) {
    write_warm_up(out, *warm_up, rule.spec.algorithm);
  } else if (const auto* log = std::get_if<detail::SlidingLog>(&rule.kernel)) {
    out.numbers(log->period, log->keep);
  }
}

}  // namespace weir::redis
