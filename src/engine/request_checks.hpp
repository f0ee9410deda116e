#pragma once

#include <cstdint>
#include <cstring>
#include <span>
#include <string_view>

#include "engine/rule.hpp"
#include "weir/bounds.hpp"
#include "weir/request.hpp"

// Each check throws BadRequest or TooLarge.

namespace weir::detail {

[[noreturn]] void throw_bad_cost(std::int64_t cost, std::int64_t least);

inline std::int64_t checked_cost(std::int64_t cost, std::int64_t least = 1) {
  if (cost < least || cost > bounds::max_count) [[unlikely]]
    throw_bad_cost(cost, least);
  return cost;
}

/// Most names are so short that two overlapping words cover them, and a call to memcmp would cost more.
[[gnu::always_inline]] inline bool same_name(std::string_view left, std::string_view right) {
  const std::size_t size = left.size();
  if (size != right.size()) return false;
  const auto same_ends = [&](std::size_t width) {
    return std::memcmp(left.data(), right.data(), width) == 0 &&
           std::memcmp(left.data() + size - width, right.data() + size - width, width) == 0;
  };
  if (size - 4 <= 4) return same_ends(4);
  if (size - 2 <= 2) return same_ends(2);
  return size - 8 <= 8 ? same_ends(8) : left == right;
}

inline const Attribute* find_attribute(const Attributes& attrs, std::string_view name) {
  for (const Attribute& attribute : attrs) {
    if (same_name(attribute.name, name)) return &attribute;
  }
  return nullptr;
}

inline const LimitCost* find_cost(const Costs& costs, std::string_view limit) {
  for (const LimitCost& cost : costs) {
    if (same_name(cost.limit, limit)) return &cost;
  }
  return nullptr;
}

/// Zero if a charge leaves this limit out.
inline std::int64_t cost_for(const Rule& rule, const Request& request, bool charging) {
  if (charging && rule.is_concurrency()) return 0;
  if (const LimitCost* named = find_cost(request.costs, rule.spec.limit)) return named->cost;
  return request.cost.value_or(charging && !request.costs.empty() ? 0 : 1);
}

/// What a grant's charge to `rule` comes to. A slot's is zero, since it goes back.
inline std::int64_t real_cost(const Rule& rule, std::int64_t estimate, const Settlement* settlement) {
  if (rule.is_concurrency()) return 0;
  if (settlement == nullptr) return estimate;
  if (const LimitCost* named = find_cost(settlement->costs, rule.spec.limit)) return named->cost;
  return settlement->cost.value_or(settlement->unused && !rule.is_leaky() ? 0 : estimate);
}

std::int64_t checked_micros(std::string_view word, Duration length);
void check_attributes(const Attributes& attrs);
void check_costs(const Costs& costs, std::int64_t least);
void check_settlement(const Settlement& settlement);

/// For a name in `costs` that is not among a policy's rate limits.
[[noreturn]] void throw_not_a_rate_limit(std::string_view name, std::span<const std::string_view> rate_limits);

}  // namespace weir::detail
