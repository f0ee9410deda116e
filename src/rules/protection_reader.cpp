#include "rules/protection_reader.hpp"

#include <array>

#include "text/units.hpp"
#include "text/words.hpp"
#include "weir/bounds.hpp"
#include "weir/detail/kernel.hpp"

namespace weir::rules {
namespace {

using namespace std::string_view_literals;
using detail::parse_count;
using detail::parse_duration;
using detail::parse_percent;

template <class Setting, class Parser>
void read_setting(const Field& owner, std::string_view key, Setting& setting, const Parser& parser) {
  if (const auto field = owner.find(key)) setting = field->parse(parser);
}

/// A floor or a ceiling, as a count for the limit's own period.
std::int64_t count_for(const Algorithm& algorithm, std::int64_t stretch, std::string_view text) {
  detail::Wide count = 0;
  if (algorithm.kind() == Algorithm::Kind::concurrency || text.find('/') == std::string_view::npos) {
    count = detail::product(parse_count(text), stretch);
  } else {
    const detail::Rate rate = detail::parse_rate(text);
    const auto period = static_cast<std::uint64_t>(rate.period.length().count());
    count = detail::product(rate.count, algorithm.period().length().count());
    if (period == 0 || count % period != 0) {
      throw BadRequest(detail::quote(text) + " is not a whole count for the limit's period; give both one period");
    }
    count /= period;
  }
  if (count > bounds::max_count) throw BadRequest("the largest count is 10^12");
  return static_cast<std::int64_t>(count);
}

}  // namespace

std::optional<Breaker> read_breaker(const Field& field) {
  if (field.is(Value::Kind::text)) return field.truth() ? std::optional(Breaker{}) : std::nullopt;
  field.allow_keys(std::array{"min_calls"sv, "window"sv, "failure_rate"sv, "slow_call"sv, "slow_rate"sv,
                              "open_for"sv, "probes"sv});
  Breaker breaker;
  const auto read = [&](std::string_view key, auto& setting, const auto& parser) {
    read_setting(field, key, setting, parser);
    field.find(key).value_or(field).blame([&] { breaker.validate(); });
  };
  read("min_calls", breaker.min_calls, parse_count);
  read("window", breaker.window, parse_duration);
  read("failure_rate", breaker.failure_rate, parse_percent);
  read("slow_call", breaker.slow_call, parse_duration);
  read("slow_rate", breaker.slow_rate, parse_percent);
  read("open_for", breaker.open_for, parse_duration);
  read("probes", breaker.probes, parse_count);
  if (const auto slow_rate = field.find("slow_rate"); slow_rate && !breaker.slow_call) {
    slow_rate->fail("slow_rate needs \"slow_call\", to say how long a slow call takes");
  }
  return breaker;
}

std::optional<Adaptive> read_adaptive(const Field& field, const Algorithm& algorithm, std::int64_t stretch) {
  if (field.is(Value::Kind::text)) return field.truth() ? std::optional(Adaptive{}) : std::nullopt;
  field.allow_keys(std::array{"floor"sv, "ceiling"sv, "every"sv, "high"sv, "low"sv, "down"sv, "up"sv});
  for (const std::string_view key : {"every", "high", "low", "down", "up"}) {
    if (const auto entry = field.find(key); entry && algorithm.kind() == Algorithm::Kind::concurrency) {
      entry->fail(entry->key() + " is for a rate, which follows CPU and memory; slots follow latency");
    }
  }
  Adaptive adaptive;
  const auto parse_end = [&](std::string_view text) { return count_for(algorithm, stretch, text); };
  read_setting(field, "floor", adaptive.floor, parse_end);
  read_setting(field, "ceiling", adaptive.ceiling, parse_end);
  read_setting(field, "every", adaptive.every, parse_duration);
  read_setting(field, "high", adaptive.high, parse_percent);
  read_setting(field, "low", adaptive.low, parse_percent);
  read_setting(field, "down", adaptive.down, parse_percent);
  read_setting(field, "up", adaptive.up, parse_percent);
  return adaptive;
}

Reserve read_reserve(const Field& field) {
  if (field.is(Value::Kind::text)) return {.high = field.parse(parse_percent)};
  if (const auto low = field.find("low")) low->fail("nothing is reserved for low priority; it uses what is left");
  field.allow_keys(std::array{"high"sv, "normal"sv});
  Reserve reserve;
  read_setting(field, "high", reserve.high, parse_percent);
  read_setting(field, "normal", reserve.normal, parse_percent);
  return reserve;
}

}  // namespace weir::rules
