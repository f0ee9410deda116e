#include "weir/policy.hpp"

#include <algorithm>
#include <set>

#include "engine/estimators.hpp"
#include "engine/needs_release.hpp"
#include "text/patterns.hpp"
#include "text/words.hpp"
#include "weir/bounds.hpp"
#include "weir/error.hpp"
#include "weir/request.hpp"

namespace weir {
namespace {

using detail::quote;
using Kind = Algorithm::Kind;

void check_name(const std::string& what, std::string_view name) {
  const auto is_control = [](unsigned char byte) { return byte < 0x20 || byte == 0x7F; };
  if (name.empty()) throw InvalidRule(what + " needs a name");
  if (name.size() > bounds::max_name || std::ranges::any_of(name, is_control)) {
    throw InvalidRule(quote(name) + " cannot name " + what + ": a name is at most " +
                      std::to_string(bounds::max_name) + " bytes, with no control characters");
  }
}

void check_attribute_name(std::string_view name) {
  check_name("an attribute", name);
  if (name.find(' ') != std::string_view::npos) {
    throw InvalidRule(quote(name) + " has a space, so it cannot name an attribute; write several as [a, b]");
  }
  if (is_request_word(name) || name == "costs" || name.starts_with("costs.")) {
    throw InvalidRule(quote(name) + " is one of the request's own words, so it cannot name an attribute");
  }
}

void check_condition(const Condition& condition) {
  for (const Match& match : condition) match.validate();
}

void check_needed_condition(const std::string& what, const Condition& condition) {
  if (condition.empty()) throw InvalidRule(what + " needs a condition, or it would match every request");
  check_condition(condition);
}

using detail::any_algorithm;

void check_prefetch(const Limit& limit) {
  if (limit.scope == Scope::node) throw InvalidRule("a limit with `scope: node` has nothing to prefetch");
  const auto unfit = [](const Algorithm& algorithm) {
    const Kind kind = algorithm.kind();
    return kind == Kind::leaky_bucket || kind == Kind::warm_up || kind == Kind::concurrency;
  };
  if (any_algorithm(limit, unfit)) {
    throw InvalidRule("`prefetch` is for a token bucket or a window; spacing and slots cannot be taken ahead");
  }
}

void check_overrides(const Limit& limit) {
  std::set<std::string_view> names;
  std::int64_t sampled = 0;
  for (const Override& override : limit.overrides) {
    if (override.when.empty() && !override.during && !override.sample) {
      throw InvalidRule("an override needs `when`, `during` or `sample`, or it would match every request");
    }
    check_condition(override.when);
    override.algorithm.inheriting(limit.algorithm).validate();
    if (!override.name.empty()) {
      check_name("an override", override.name);
      if (override.name == "default") throw InvalidRule("\"default\" names the requests that meet no override");
      if (!names.insert(override.name).second) throw InvalidRule("two overrides are named " + quote(override.name));
    }
    if (!override.sample) continue;
    if (limit.per.empty()) throw InvalidRule("`sample` picks some of a limit's keys, so the limit needs `per`");
    if (override.name.empty()) throw InvalidRule("`sample` needs a `name`, under which its requests are counted");
    if (*override.sample < percent(0) || override.sample->millionths > Portion::whole - sampled) {
      throw InvalidRule("the samples of one limit must add up to between 0% and 100%");
    }
    sampled += override.sample->millionths;
  }
}

void check_reserve(const Limit& limit) {
  const auto [high, normal] = limit.reserve;
  if (high == Portion{} && normal == Portion{}) return;
  if (high < Portion{} || normal < Portion{} || high.millionths >= Portion::whole - normal.millionths) {
    throw InvalidRule("the parts of `reserve` must add up to less than 100%");
  }
  if (any_algorithm(limit, [](const Algorithm& algorithm) { return algorithm.kind() == Kind::warm_up; })) {
    throw InvalidRule("warm_up spaces calls one by one, so it has nothing to `reserve`");
  }
  const auto lacks_queue = [](const Algorithm& algorithm) {
    return algorithm.kind() == Kind::leaky_bucket && algorithm.options().queue.value_or(0) == 0;
  };
  if (any_algorithm(limit, lacks_queue)) {
    throw InvalidRule("on a leaky bucket, `reserve` keeps places in the queue, so it needs `queue`");
  }
}

void check_load_steps(const Adaptive& adaptive) {
  if (adaptive.every < bounds::min_period || adaptive.every > bounds::max_period) {
    throw InvalidRule("`every` must be from 1 ms to 366 days");
  }
  if (adaptive.low < percent(0) || adaptive.low > adaptive.high || adaptive.high > percent(100)) {
    throw InvalidRule("`low` and `high` must be from 0% to 100%, and `low` no more than `high`");
  }
  if (adaptive.down <= percent(0) || adaptive.down >= percent(100)) {
    throw InvalidRule("`down` multiplies the rate, so it must be above 0% and below 100%, such as 80%");
  }
  if (adaptive.up <= percent(100) || adaptive.up > percent(1000)) {
    throw InvalidRule("`up` multiplies the rate, so it must be above 100% and at most 1000%, such as 120%");
  }
}

void check_adaptive(const Limit& limit) {
  if (!limit.overrides.empty()) throw InvalidRule("an adaptive limit sets its own count, so it takes no overrides");
  if (limit.prefetch) throw InvalidRule("an adaptive limit is counted on each node, so it has nothing to prefetch");
  if (limit.shadow) throw InvalidRule("an adaptive limit learns by refusing, so it cannot be a `shadow`");

  const Algorithm& algorithm = limit.algorithm;
  const std::int64_t floor = limit.adaptive->floor;
  const std::int64_t ceiling = limit.adaptive->ceiling.value_or(algorithm.count());
  if (floor < 1) throw InvalidRule("`floor` must be 1 or more");
  if (floor > algorithm.count() || algorithm.count() > ceiling) {
    throw InvalidRule("the limit starts at " + std::to_string(algorithm.count()) +
                      ", which must be from its floor (" + std::to_string(floor) + ") to its ceiling (" +
                      std::to_string(ceiling) + ")");
  }
  for (const std::int64_t count : {floor, ceiling}) {
    try {
      detail::with_count(algorithm, count).validate();
    } catch (const InvalidRule& error) {
      throw InvalidRule((count == floor ? "at its floor, " : "at its ceiling, ") + std::string(error.what()));
    }
  }
  if (algorithm.kind() != Kind::concurrency) return check_load_steps(*limit.adaptive);
  if (!limit.per.empty()) throw InvalidRule("adaptive slots follow one back end's latency, so they take no `per`");
}

void check_queue_beside_window(const std::vector<Limit>& limits) {
  const auto queues = [](const Algorithm& algorithm) { return algorithm.options().queue.value_or(0) > 0; };
  const auto slides = [](const Algorithm& algorithm) {
    return algorithm.kind() == Algorithm::Kind::sliding_window;
  };
  for (const Limit& queue : limits) {
    if (queue.shadow || !any_algorithm(queue, queues)) continue;
    for (const Limit& window : limits) {
      if (&window == &queue || window.shadow || !any_algorithm(window, slides)) continue;
      throw InvalidRule("the queue of " + quote(queue.name) +
                        " would let calls leave in a bunch that the sliding window " + quote(window.name) +
                        " forbids; remove `queue` and have callers use `wait`");
    }
  }
}

}  // namespace

void Match::validate() const {
  check_attribute_name(attribute);
  for (const std::string& pattern : any_of) detail::parse_network(pattern);
}

void Limit::validate() const {
  check_name("a limit", name);
  algorithm.validate();
  if (per.size() > bounds::max_attributes) {
    throw InvalidRule("`per` takes at most " + std::to_string(bounds::max_attributes) + " attributes");
  }
  for (const std::string& attribute : per) {
    check_attribute_name(attribute);
    if (std::ranges::count(per, attribute) > 1) throw InvalidRule("`per` names " + quote(attribute) + " twice");
  }
  check_condition(when);
  check_overrides(*this);
  check_reserve(*this);
  if (adaptive) check_adaptive(*this);
  if (prefetch) check_prefetch(*this);
}

void Policy::validate() const {
  check_name("a policy", name);
  if (breaker) {
    breaker->validate();
    if (limits.size() >= bounds::max_limits) {
      throw InvalidRule("policy " + quote(name) + " has a breaker, so it takes at most " +
                        std::to_string(bounds::max_limits - 1) + " limits");
    }
  } else if (limits.empty() || limits.size() > bounds::max_limits) {
    throw InvalidRule("policy " + quote(name) + " needs from 1 to " + std::to_string(bounds::max_limits) +
                      " limits");
  }
  std::set<std::string_view> names;
  for (const Limit& limit : limits) {
    limit.validate();
    if (!names.insert(limit.name).second) throw InvalidRule("two limits are named " + quote(limit.name));
  }
  check_queue_beside_window(limits);
  for (const Condition& condition : exempt) check_needed_condition("exempt", condition);
  for (const Condition& condition : block) check_needed_condition("block", condition);
}

}  // namespace weir
