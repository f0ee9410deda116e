#pragma once

#include <cstdint>
#include <memory>

#include "weir/algorithm.hpp"
#include "weir/detail/quick_answer.hpp"
#include "weir/permit.hpp"
#include "weir/wait.hpp"

namespace weir {

namespace detail {
class LoneLimit;
}

/// One limit. Thread-safe. A cost below 1 or above bounds::max_count throws BadRequest.
class Limiter {
 public:
  /// Throws InvalidRule.
  explicit Limiter(const Algorithm& algorithm);
  Limiter(const Algorithm& algorithm, ManualClock& clock);
  Limiter(Limiter&&) noexcept;
  Limiter& operator=(Limiter&&) noexcept;
  ~Limiter();

  /// Never blocks, and never takes what a waiter is waiting for.
  [[gnu::always_inline]] Permit try_acquire(std::int64_t cost = 1) {
    if (detail::can_ever_pass(cost, bucket_.size)) {
      const detail::QuickAnswer answer = try_quickly(cost);
      if (answer != detail::QuickAnswer::undecided) [[likely]]
        return Permit(ruling_from(answer, bucket_, info_, cost));
    }
    return try_fully(cost);
  }

  /// What try_acquire() would answer, charging nothing.
  [[nodiscard]] Decision peek(std::int64_t cost = 1);

  /// For a bucket: charges now, and the decision's delay() says how long to wait before going ahead.
  /// Refuses if that would be longer than `max_delay`, or if it would overtake a waiter.
  [[nodiscard]] Decision reserve(std::int64_t cost = 1, Duration max_delay = forever);

  /// Blocks until allowed, first come first served. Throws Refused if no wait can help.
  Permit acquire(std::int64_t cost = 1);
  [[nodiscard]] Permit acquire(const Wait& wait) { return acquire(1, wait); }
  [[nodiscard]] Permit acquire(std::int64_t cost, const Wait& wait);
  Acquisition async_acquire(Wait wait = {}) { return async_acquire(1, std::move(wait)); }
  Acquisition async_acquire(std::int64_t cost, Wait wait = {});

  /// Records a cost afterwards, even into debt.
  void charge(std::int64_t cost);
  /// Forgets what has been used. Live permits keep their slots.
  void reset();

 private:
  Limiter(const Algorithm& algorithm, ManualClock* clock);
  detail::QuickAnswer try_quickly(std::int64_t cost) noexcept;
  Permit try_fully(std::int64_t cost);

  std::unique_ptr<detail::LoneLimit> limit_;
  detail::Bucket bucket_;  ///< of size zero if there is no quick path
  const LimitInfo* info_;
};

}  // namespace weir
