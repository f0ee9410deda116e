#include "weir/policy.hpp"

#include <algorithm>
#include <set>

#include "engine/matcher.hpp"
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

/// Whether the limit's own algorithm or any override's satisfies `test`.
template <class Test>
bool any_algorithm(const Limit& limit, Test test) {
  return test(limit.algorithm) || std::ranges::any_of(limit.overrides, [&](const Override& override) {
           return test(override.algorithm.inheriting(limit.algorithm));
         });
}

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

void check_queue_beside_window(const std::vector<Limit>& limits) {
  const auto queues = [](const Algorithm& algorithm) { return algorithm.options().queue.value_or(0) > 0; };
  const auto slides = [](const Algorithm& algorithm) {
    return algorithm.kind() == Algorithm::Kind::sliding_window;
  };
  for (const Limit& queue : limits) {
    if (!any_algorithm(queue, queues)) continue;
    for (const Limit& window : limits) {
      if (&window == &queue || !any_algorithm(window, slides)) continue;
      throw InvalidRule("the queue of " + quote(queue.name) +
                        " would let calls leave in a bunch that the sliding window " + quote(window.name) +
                        " forbids; remove `queue` and have callers use `wait`");
    }
  }
}

}  // namespace

void Match::validate() const {
  check_attribute_name(attribute);
  const detail::Matcher parsed({*this});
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
  for (const Override& override : overrides) {
    check_needed_condition("an override", override.when);
    override.algorithm.inheriting(algorithm).validate();
  }
  if (prefetch) check_prefetch(*this);
}

void Policy::validate() const {
  check_name("a policy", name);
  if (limits.empty() || limits.size() > bounds::max_limits) {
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
