#include "rules/policy_reader.hpp"

#include <algorithm>
#include <array>
#include <initializer_list>

#include "rules/protection_reader.hpp"
#include "text/units.hpp"
#include "text/words.hpp"
#include "weir/rules.hpp"

// The core knows what is valid. It is asked as each part is added, so that the line to blame is known.

namespace weir::rules {
namespace {

using namespace std::string_view_literals;
using detail::parse_count;
using detail::parse_duration;
using detail::quote;
using Kind = Algorithm::Kind;

constexpr std::array kinds{Kind::token_bucket,    Kind::leaky_bucket, Kind::fixed_window, Kind::sliding_window,
                           Kind::sliding_counter, Kind::warm_up,      Kind::concurrency};

constexpr std::size_t overrides_blamed_singly = 16;

// In the order of their enums.
constexpr std::array align_words{"clock"sv, "first_request"sv};
constexpr std::array if_missing_words{"error"sv, "skip"sv, "share"sv};
constexpr std::array scope_words{"shared"sv, "node"sv};
constexpr std::array on_store_failure_words{"local"sv, "allow"sv, "deny"sv};

struct Option {
  std::string_view key;
  Algorithm (*set)(const Algorithm&, const Field&);
};

constexpr std::array options{
    Option{"burst", [](const Algorithm& on, const Field& to) { return on.burst(to.parse(parse_count)); }},
    Option{"queue", [](const Algorithm& on, const Field& to) { return on.queue(to.parse(parse_count)); }},
    Option{"align", [](const Algorithm& on,
                       const Field& to) { return on.align(static_cast<Align>(to.choice(align_words))); }},
    Option{"margin", [](const Algorithm& on, const Field& to) { return on.margin(to.parse(parse_duration)); }},
    Option{"over", [](const Algorithm& on, const Field& to) { return on.over(to.parse(parse_duration)); }},
    Option{"lease", [](const Algorithm& on, const Field& to) { return on.lease(to.parse(parse_duration)); }},
};

std::vector<std::string_view> algorithm_keys_and(std::initializer_list<std::string_view> others) {
  std::vector<std::string_view> keys(others);
  for (const Kind kind : kinds) keys.push_back(to_string(kind));
  for (const Option& option : options) keys.push_back(option.key);
  return keys;
}

Algorithm read_numbers(Kind kind, const Field& field, const Field& owner) {
  if (kind == Kind::concurrency) return concurrency(field.parse(parse_count));
  const detail::Rate rate = field.parse(detail::parse_rate);
  const bool count_is_burst = kind != Kind::leaky_bucket && kind != Kind::warm_up && !owner.find("burst");
  if (count_is_burst && rate.count > 1 && rate.stretch > 10) {
    field.fail(quote(field.text()) + " would let " + std::to_string(rate.count) +
               " through at once; write a whole count" + (kind == Kind::token_bucket ? ", or give `burst`" : ""));
  }
  return {kind, rate.count, rate.period};
}

/// The algorithm that a limit or an override names, without its options.
std::optional<Algorithm> read_algorithm(const Field& owner) {
  std::optional<Algorithm> algorithm;
  for (const Field& entry : owner.entries()) {
    const auto* kind = std::ranges::find(kinds, entry.key(), [](Kind each) { return to_string(each); });
    if (kind == kinds.end()) continue;
    if (algorithm) {
      entry.fail(entry.key() + " is a second algorithm beside " + std::string(to_string(algorithm->kind())) +
                 "; give each a limit of its own");
    }
    algorithm = entry.blame([&] { return read_numbers(*kind, entry, owner); });
  }
  return algorithm;
}

Algorithm with_options(Algorithm algorithm, const Field& owner) {
  for (const Option& option : options) {
    if (const auto value = owner.find(option.key)) {
      algorithm = value->blame([&] { return option.set(algorithm, *value); });
    }
  }
  return algorithm;
}

using Zone = std::shared_ptr<const TimeZone>;

/// The owner's `timezone`, or else `inherited`.
Zone read_zone(const Field& owner, const Zone& inherited) {
  const auto field = owner.find("timezone");
  return field ? field->parse(time_zone) : inherited;
}

std::optional<Schedule> read_during(const Field& owner, const Zone& zone) {
  const auto field = owner.find("during");
  if (!field) return std::nullopt;
  if (!field->is(Value::Kind::list)) return field->blame([&] { return Schedule(field->text(), zone); });
  std::string text;
  for (const Field& item : field->items()) text.append(text.empty() ? "" : "; ").append(item.text());
  return field->blame([&] { return Schedule(text, zone); });
}

/// A `timezone` serves a window on the calendar, and a schedule if `scheduled`. It must serve one of them.
Algorithm with_zone(const Algorithm& algorithm, const Algorithm& base, const Field& owner, bool scheduled) {
  const auto field = owner.find("timezone");
  if (!field) return algorithm;
  const bool window = algorithm.kind() == Kind::fixed_window;
  if (scheduled && (!window || algorithm.inheriting(base).options().align == Align::first_request))
    return algorithm;
  if (!window) field->fail("timezone is an option of fixed_window or of `during`, and there is neither");
  return algorithm.timezone(field->parse(time_zone));
}

Match read_match(const Field& field) {
  Match match{.attribute = field.key(), .any_of = {}};
  for (const Field& item : field.items()) {
    item.blame([&] { Match{.attribute = match.attribute, .any_of = {item.text()}}.validate(); });
    match.any_of.push_back(item.text());
  }
  field.blame([&] { match.validate(); });
  return match;
}

Condition read_condition(const Field& field) {
  Condition condition;
  for (const Field& entry : field.entries()) condition.push_back(read_match(entry));
  if (condition.empty()) field.fail(quote(field.key()) + " names no attribute, so it would match every request");
  return condition;
}

std::vector<Condition> read_conditions(const std::optional<Field>& field) {
  std::vector<Condition> conditions;
  if (!field || (field->is(Value::Kind::map) && field->entries().empty())) return conditions;
  for (const Field& item : field->items()) conditions.push_back(read_condition(item));
  return conditions;
}

Override read_override(const Field& field, const Algorithm& base, const Zone& limits_zone) {
  static const auto keys = algorithm_keys_and({"when", "during", "timezone", "sample", "name"});
  field.allow_keys(keys);

  Override override{.when = {}, .algorithm = base, .during = read_during(field, read_zone(field, limits_zone))};
  if (const auto when = field.find("when")) override.when = read_condition(*when);
  if (const auto sample = field.find("sample")) override.sample = sample->parse(detail::parse_percent);
  if (override.when.empty() && !override.during && !override.sample) {
    field.fail(R"(an override needs "when", "during" or "sample", to say which requests it is for)");
  }
  if (const auto name = field.find("name")) {
    override.name = name->text();
    name->blame([&] { Limit{.name = override.name, .algorithm = base}.validate(); });
  }

  const auto own = read_algorithm(field);
  const bool has_option = (field.find("timezone") && !override.during) ||
                          std::ranges::any_of(options, [&](const Option& each) { return !!field.find(each.key); });
  if (!own && !has_option && !override.sample) {  // a sample that changes nothing is a control group
    field.fail("this override changes nothing; give it an algorithm or an option");
  }
  Algorithm algorithm = with_options(own.value_or(Algorithm(base.kind(), base.count(), base.period())), field);
  if (algorithm.kind() == Kind::fixed_window && base.kind() != Kind::fixed_window &&
      algorithm.options().align != Align::first_request) {
    algorithm = algorithm.timezone(limits_zone);
  }
  override.algorithm = with_zone(algorithm, base, field, override.during.has_value());
  field.blame([&] { override.algorithm.inheriting(base).validate(); });
  return override;
}

bool has_schedule(const Field& limit) {
  const auto has_during = [](const Field& owner) { return owner.find("during").has_value(); };
  const auto overrides = limit.find("overrides");
  return has_during(limit) || (overrides && std::ranges::any_of(overrides->items(), has_during));
}

void read_overrides(const Field& field, const Zone& zone, Limit& limit) {
  for (const Field& item : field.items()) {
    limit.overrides.push_back(read_override(item, limit.algorithm, zone));
    // Checking a long list again for each item would take quadratic time.
    if (limit.overrides.size() <= overrides_blamed_singly) item.blame([&] { limit.validate(); });
  }
  field.blame([&] { limit.validate(); });
}

void read_protection(const Field& field, Limit& limit) {
  const auto validate = [&limit] { limit.validate(); };
  if (const auto shadow = field.find("shadow")) limit.shadow = shadow->truth();
  if (const auto reserve = field.find("reserve")) {
    limit.reserve = read_reserve(*reserve);
    reserve->blame(validate);
  }
  if (const auto adaptive = field.find("adaptive")) {
    const Kind kind = limit.algorithm.kind();
    const std::int64_t stretch =
        kind == Kind::concurrency ? 1
                                  : field.find(to_string(kind)).value_or(field).parse(detail::parse_rate).stretch;
    limit.adaptive = read_adaptive(*adaptive, limit.algorithm, stretch);
    adaptive->blame(validate);
  }
}

Limit read_limit(const Field& field) {
  static const auto keys = algorithm_keys_and({"per", "if_missing", "when", "overrides", "scope", "prefetch",
                                               "during", "timezone", "shadow", "reserve", "adaptive"});
  field.allow_keys(keys);

  const auto named = read_algorithm(field);
  if (!named) field.fail("the limit " + quote(field.key()) + " needs an algorithm, such as token_bucket: 10/s");
  const Algorithm algorithm = with_options(*named, field);
  const Zone zone = read_zone(field, nullptr);
  Limit limit{.name = field.key(),
              .algorithm = with_zone(algorithm, algorithm, field, has_schedule(field)),
              .during = read_during(field, zone)};
  const auto validate = [&limit] { limit.validate(); };
  field.blame(validate);

  if (const auto per = field.find("per")) {
    for (const Field& item : per->items()) limit.per.push_back(item.text());
    per->blame(validate);
  }
  if (const auto if_missing = field.find("if_missing")) {
    if (limit.per.empty()) if_missing->fail("if_missing needs \"per\", to name the attributes that may be missing");
    limit.if_missing = static_cast<IfMissing>(if_missing->choice(if_missing_words));
  }
  if (const auto when = field.find("when")) limit.when = read_condition(*when);
  if (const auto overrides = field.find("overrides")) read_overrides(*overrides, zone, limit);
  if (const auto scope = field.find("scope")) limit.scope = static_cast<Scope>(scope->choice(scope_words));
  if (const auto prefetch = field.find("prefetch")) {
    limit.prefetch = prefetch->truth();
    prefetch->blame(validate);
  }
  read_protection(field, limit);
  return limit;
}

}  // namespace

Policy read_policy(const Field& field) {
  field.allow_keys(std::array{"limits"sv, "exempt"sv, "block"sv, "on_store_failure"sv, "breaker"sv});

  Policy policy{.name = field.key(), .limits = {}};
  const auto validate = [&policy] { policy.validate(); };
  if (const auto breaker = field.find("breaker")) policy.breaker = read_breaker(*breaker);
  if (const auto limits = field.find("limits")) {
    for (const Field& entry : limits->entries()) {
      policy.limits.push_back(read_limit(entry));
      // A first limit clashes with nothing, so what fails then is the policy's own name.
      (policy.limits.size() == 1 ? field : entry).blame(validate);
    }
  }
  policy.exempt = read_conditions(field.find("exempt"));
  policy.block = read_conditions(field.find("block"));
  if (const auto mode = field.find("on_store_failure")) {
    policy.on_store_failure = static_cast<OnStoreFailure>(mode->choice(on_store_failure_words));
  }
  field.blame(validate);
  return policy;
}

}  // namespace weir::rules
