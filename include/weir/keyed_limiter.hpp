#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string_view>

#include "weir/algorithm.hpp"
#include "weir/detail/quick_answer.hpp"
#include "weir/permit.hpp"
#include "weir/store.hpp"
#include "weir/wait.hpp"

namespace weir {

namespace detail {
class KeyedLimit;
}

/// One limit, counted separately for each key. Its calls are Limiter's, with the key first. Thread-safe.
class KeyedLimiter {
 public:
  /// Throws InvalidRule.
  explicit KeyedLimiter(const Algorithm& algorithm, const MemoryOptions& options = {});
  KeyedLimiter(const Algorithm& algorithm, ManualClock& clock) : KeyedLimiter(algorithm, {.clock = &clock}) {}
  KeyedLimiter(KeyedLimiter&&) noexcept;
  KeyedLimiter& operator=(KeyedLimiter&&) noexcept;
  ~KeyedLimiter();

  [[gnu::always_inline]] Permit try_acquire(std::string_view key, std::int64_t cost = 1) {
    if (detail::can_ever_pass(cost, bucket_.size)) {
      const detail::QuickAnswer answer = try_quickly(key, cost);
      if (answer != detail::QuickAnswer::undecided) [[likely]]
        return Permit(ruling_from(answer, bucket_, info_, cost));
    }
    return try_fully(key, cost);
  }

  /// Tries each key in order, overlapping their memory reads. `decisions` must be as long as `keys`.
  /// For rate limits: a slot needs a Permit, so concurrency throws BadRequest.
  void try_acquire_batch(std::span<const std::string_view> keys, std::span<Decision> decisions,
                         std::int64_t cost = 1);

  [[nodiscard]] Decision peek(std::string_view key, std::int64_t cost = 1);
  [[nodiscard]] Decision reserve(std::string_view key, std::int64_t cost = 1, Duration max_delay = forever);

  Permit acquire(std::string_view key, std::int64_t cost = 1);
  [[nodiscard]] Permit acquire(std::string_view key, const Wait& wait) { return acquire(key, 1, wait); }
  [[nodiscard]] Permit acquire(std::string_view key, std::int64_t cost, const Wait& wait);
  Acquisition async_acquire(std::string_view key, Wait wait = {}) { return async_acquire(key, 1, std::move(wait)); }
  Acquisition async_acquire(std::string_view key, std::int64_t cost, Wait wait = {});

  /// Throws StoreFull.
  void charge(std::string_view key, std::int64_t cost);
  void reset(std::string_view key);

  /// As MemoryStore's.
  void sweep();
  [[nodiscard]] MemoryStats stats() const;

 private:
  detail::QuickAnswer try_quickly(std::string_view key, std::int64_t cost);
  Permit try_fully(std::string_view key, std::int64_t cost);

  std::unique_ptr<detail::KeyedLimit> limit_;
  detail::Bucket bucket_;  ///< of size zero if there is no quick path
  const LimitInfo* info_;
};

}  // namespace weir
