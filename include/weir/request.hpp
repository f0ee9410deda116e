#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "weir/bounds.hpp"
#include "weir/clock.hpp"
#include "weir/detail/inline_list.hpp"

// These types view their text and own none of it. It must last until the call that takes them returns.

namespace weir {

struct Attribute {
  std::string_view name;
  std::string_view value;
};
using Attributes = detail::InlineList<Attribute, bounds::max_attributes>;

struct LimitCost {
  std::string_view limit;
  std::int64_t cost;
};
using Costs = detail::InlineList<LimitCost, bounds::max_limits>;

enum class Priority : std::uint8_t { low, normal, high };

struct Request {
  std::string_view policy;
  Attributes attrs{};
  std::optional<std::int64_t> cost{};  ///< for every rate limit; 1 if not given
  Costs costs{};                       ///< for the limits named, in place of `cost`
  std::optional<Duration> hold{};      ///< asks for a ticket of this life, so that the cost can be settled
  std::string_view id{};               ///< a repeat within a minute gets the first grant again
  Priority priority = Priority::normal;
};

/// The keys that a reset or a pause touches: those of the limits whose `per` attributes are all given,
/// or of the one named. A limit with no `per` is touched only by name or when no attribute is given.
struct Selection {
  std::string_view policy;
  Attributes attrs{};
  std::string_view limit{};
};

enum class Outcome : std::uint8_t { ok, failed, ignored };

/// How the work went. A cost given here replaces the estimate, and 0 cancels it.
struct Settlement {
  Outcome outcome = Outcome::ok;
  std::optional<std::int64_t> cost{};
  Costs costs{};
  /// The work never began, so all is refunded but a leaky bucket's turn, which later requests are already behind.
  bool unused = false;
  /// What a breaker and an adaptive limit take as the call's latency, in place of the time since the grant.
  std::optional<Duration> latency{};
};

/// Whether `word` belongs to the request itself (`cost`, `wait`, ...), and so cannot name an attribute.
bool is_request_word(std::string_view word);

}  // namespace weir
