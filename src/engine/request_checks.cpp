#include "engine/request_checks.hpp"

#include <string>

#include "text/words.hpp"
#include "weir/error.hpp"

namespace weir {

bool is_request_word(std::string_view word) {
  using namespace std::string_view_literals;
  return word == "cost"sv || word == "wait"sv || word == "hold"sv || word == "priority"sv || word == "id"sv ||
         word == "for"sv || word == "limit"sv;
}

namespace detail {
namespace {

[[noreturn]] void throw_bad_attribute(const Attribute& attribute) {
  const std::string subject = "attribute " + quote(attribute.name);
  if (attribute.name.size() > bounds::max_name) {
    throw TooLarge("the name of " + subject + " is longer than " + std::to_string(bounds::max_name) + " bytes");
  }
  if (attribute.value.size() > bounds::max_value) {
    throw TooLarge(subject + " is longer than " + std::to_string(bounds::max_value) + " bytes");
  }
  if (is_request_word(attribute.name)) {
    throw BadRequest(quote(attribute.name) + " is one of the request's own words, so it cannot name an attribute");
  }
  throw BadRequest(subject + " is given twice");
}

}  // namespace

void throw_too_many(std::size_t capacity) {
  throw TooLarge("a request takes at most " + std::to_string(capacity) +
                 (capacity == bounds::max_attributes ? " attributes" : " costs"));
}

void throw_bad_cost(std::int64_t cost, std::int64_t least) {
  throw BadRequest("a cost must be from " + std::to_string(least) + " to 10^12, not " + std::to_string(cost));
}

void throw_not_a_rate_limit(std::string_view name, std::span<const std::string_view> rate_limits) {
  throw BadRequest("costs names " + quote(name) + ", which is not a rate limit of this policy" +
                   did_you_mean(name, rate_limits, request_effort));
}

std::int64_t checked_micros(std::string_view word, Duration length) {
  if (length < bounds::min_period || length > bounds::max_period) {
    throw BadRequest("`" + std::string(word) + "` must be from 1 ms to 366 days");
  }
  return length.count();
}

void check_attributes(const Attributes& attrs) {
  for (const Attribute& attribute : attrs) {
    bool bad = attribute.name.size() > bounds::max_name || attribute.value.size() > bounds::max_value ||
               is_request_word(attribute.name);
    for (const Attribute* earlier = attrs.begin(); earlier != &attribute; ++earlier) {
      bad = bad || same_name(earlier->name, attribute.name);
    }
    if (bad) [[unlikely]]
      throw_bad_attribute(attribute);
  }
}

void check_costs(const Costs& costs, std::int64_t least) {
  for (const LimitCost& cost : costs) {
    checked_cost(cost.cost, least);
    if (find_cost(costs, cost.limit) != &cost) throw BadRequest("costs names " + quote(cost.limit) + " twice");
  }
}

void check_settlement(const Settlement& settlement) {
  checked_cost(settlement.cost.value_or(0), 0);
  check_costs(settlement.costs, 0);
}

}  // namespace detail
}  // namespace weir
