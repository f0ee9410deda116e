#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "weir/algorithm.hpp"
#include "weir/clock.hpp"
#include "weir/error.hpp"

namespace weir {

enum class Reason : std::uint8_t {
  none,   ///< allowed
  never,  ///< the cost is above the limit's size
  paused,
  rate,  ///< too fast
  busy,  ///< no slot
  blocked,
  breaker_open,
  overload,    ///< no room for another key or waiter
  store_down,  ///< the store is away, and the policy does not go on without it
  cancelled    ///< the wait was stopped
};

std::string_view to_string(Reason reason);

constexpr bool can_wait_for(Reason reason) {
  return reason == Reason::rate || reason == Reason::paused || reason == Reason::busy;
}

/// Whether a refusal for this reason says when to try again.
constexpr bool has_retry_time(Reason reason) {
  return reason == Reason::rate || reason == Reason::paused || reason == Reason::breaker_open;
}

/// Names something to finish: a slot to free or a cost to settle. It cannot be guessed.
struct Ticket {
  std::uint64_t low = 0;
  std::uint32_t high = 0;

  explicit operator bool() const { return low != 0 || high != 0; }
  bool operator==(const Ticket&) const = default;

  /// 24 hexadecimal digits.
  [[nodiscard]] std::string text() const;
  /// Text that is not a ticket gives an empty one, which no release or renewal finds.
  static Ticket parse(std::string_view text);
};

/// The limit behind a decision. It lasts as long as the engine or limiter that decided.
struct LimitInfo {
  std::string name;
  Algorithm::Kind kind;
  std::int64_t count;
  Duration period;  ///< zero for concurrency, and for months, which differ in length
};

class Decision;

namespace detail {

/// What a Decision holds.
struct Ruling {
  Reason reason = Reason::none;
  bool paced = false;
  bool degraded = false;
  std::uint32_t shadow = 0;  ///< a bit for each of `shadow_names` that would have refused
  const LimitInfo* limit = nullptr;
  std::int64_t remaining = 0;
  Duration retry_after{};
  Duration reset_after{};
  Duration delay{};
  Ticket ticket{};
  const std::string* shadow_names = nullptr;
};

/// For writing an answer in place. Copying one that was just written field by field stalls the CPU.
inline Ruling& ruling_of(Decision& decision);

}  // namespace detail

/// The answer to one request. True when allowed.
class Decision {
 public:
  Decision() = default;
  explicit Decision(const detail::Ruling& ruling) : ruling_(ruling) {}

  explicit operator bool() const { return allowed(); }
  [[nodiscard]] bool allowed() const { return ruling_.reason == Reason::none; }
  [[nodiscard]] Reason reason() const { return ruling_.reason; }

  /// When refused, the limit with the longest wait; when allowed, the one with least remaining.
  /// Null when no limit applied.
  [[nodiscard]] const LimitInfo* limit() const { return ruling_.limit; }
  /// Whole permits left in that limit after this answer.
  [[nodiscard]] std::int64_t remaining() const { return ruling_.remaining; }
  /// Until that limit is wholly unused again. Zero for concurrency.
  [[nodiscard]] Duration reset_after() const { return ruling_.reset_after; }

  /// Until the same request passes, given no other traffic. Zero unless the reason is `rate` or `paused`,
  /// or `breaker_open`, for which it is the time until a probe may go.
  [[nodiscard]] Duration retry_after() const { return ruling_.retry_after; }

  /// Whether a leaky bucket or a reservation admitted this, so that delay() applies.
  [[nodiscard]] bool paced() const { return ruling_.paced; }
  /// How long the caller must still wait before going ahead.
  [[nodiscard]] Duration delay() const { return ruling_.delay; }

  /// Whether this was decided without the store, as `on_store_failure` says.
  [[nodiscard]] bool degraded() const { return ruling_.degraded; }

  /// The shadow limits that would have refused this. They last as long as the engine.
  [[nodiscard]] std::vector<std::string_view> shadow() const;
  [[nodiscard]] bool shadowed() const { return ruling_.shadow != 0; }

  /// Empty unless Engine::decide left something to finish.
  [[nodiscard]] Ticket ticket() const { return ruling_.ticket; }

 protected:
  friend detail::Ruling& detail::ruling_of(Decision& decision);
  detail::Ruling ruling_{.reason = Reason::cancelled};
};

inline detail::Ruling& detail::ruling_of(Decision& decision) { return decision.ruling_; }

/// Whether a request that got this answer could still pass within `wait`.
inline bool worth_waiting(const Decision& decision, Duration wait) {
  return wait > Duration::zero() && can_wait_for(decision.reason()) && decision.retry_after() <= wait;
}

/// Thrown by calls that have no other way to say no: acquire() with no deadline, and a guard with no fallback.
class Refused : public Error {
 public:
  explicit Refused(const Decision& decision);
  /// Throws TooFast, Busy, BreakerOpen or, for the other reasons, Refused.
  [[noreturn]] static void raise(const Decision& decision);

  [[nodiscard]] Reason reason() const { return reason_; }
  [[nodiscard]] Duration retry_after() const { return retry_after_; }

 private:
  Reason reason_;
  Duration retry_after_;
};

class TooFast : public Refused {
 public:
  using Refused::Refused;
};

class BreakerOpen : public Refused {
 public:
  using Refused::Refused;
};

class Busy : public Refused {
 public:
  using Refused::Refused;
};

}  // namespace weir
