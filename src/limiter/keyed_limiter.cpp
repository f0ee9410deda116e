#include "weir/keyed_limiter.hpp"

#include <algorithm>
#include <array>
#include <utility>

#include "engine/errand.hpp"
#include "engine/request_checks.hpp"
#include "limiter/quick.hpp"
#include "limiter/single_limit.hpp"
#include "memory/memory_backend.hpp"

namespace weir {
namespace detail {

/// A memory store with one rule, whose keys therefore need no salt.
class KeyedLimit final : public SingleLimit {
 public:
  KeyedLimit(const Algorithm& algorithm, const MemoryOptions& options) : store(options) {
    const RuleSpec spec = spec_of(algorithm);
    set_rule(*store.adopt({&spec, 1}).front());
  }

  [[nodiscard, gnu::always_inline]] Fingerprint key_of(std::string_view key) const { return store.hasher()(key); }

  /// Asks for the next cache lines too, since a probe in a large table often runs into them.
  [[gnu::always_inline]] Found find(Fingerprint key) {
    Page& page = store.table().page_for(key);
    prefetch_probes(page, key, 1, 3);
    return find_in(page, key);
  }

  [[gnu::flatten, gnu::noinline]] Permit try_any(Fingerprint key, std::int64_t cost) {
    if (!is_usual(cost) || room().may_have_line(key)) return try_acquire(key, cost);
    return try_usually(*this, key, cost);
  }

  [[nodiscard]] const Timeline& timeline() const override { return store.timeline(); }
  void resized(std::size_t before, std::size_t after) { store.table().usage().resize_box(before, after); }
  void tidy(Micros now) { store.table().tidy(now); }

  MemoryBackend store;

 private:
  void decide(const Order& order, Judgement& judgement) override { store.decide_alone(order, judgement); }
  void forget(const Claim& claim) override { store.reset({&claim, 1}); }

  void unpin(Fingerprint key) override {
    Shard& shard = store.table().shard_for(key);
    Found found = store.table().find(key);
    if (found.slot == nullptr || !found.slot->try_lock(found.stamp)) {
      const std::lock_guard lock(shard);
      found.slot = store.table().find(key).slot;  // a pinned key is never removed
      found.stamp = found.slot->lock();
    }
    unpin_and_unlock(found);
    shard.note_unpinned();
  }
};

}  // namespace detail

using detail::Fingerprint;
using detail::Found;
using detail::QuickAnswer;

KeyedLimiter::KeyedLimiter(const Algorithm& algorithm, const MemoryOptions& options)
    : limit_(std::make_unique<detail::KeyedLimit>(algorithm, options)),
      info_(&limit_->rule().info),
      quick_(limit_->token_bucket() != nullptr) {
  if (quick_) bucket_ = *limit_->token_bucket();
}
KeyedLimiter::KeyedLimiter(KeyedLimiter&&) noexcept = default;
KeyedLimiter& KeyedLimiter::operator=(KeyedLimiter&&) noexcept = default;
KeyedLimiter::~KeyedLimiter() = default;

QuickAnswer KeyedLimiter::try_quickly(std::string_view key, std::int64_t cost) {
  detail::KeyedLimit& limit = *limit_;
  const Fingerprint fingerprint = limit.key_of(key);
  const Found found = limit.find(fingerprint);
  const detail::Micros now = limit.store.timeline().now();
  if (found.slot == nullptr || !detail::can_ever_pass(cost, bucket_.size) ||
      limit.room().may_have_line(fingerprint)) [[unlikely]] {
    return QuickAnswer::undecided();
  }
  const QuickAnswer answer = try_bucket(bucket_, found, now, cost);
  limit.store.table().tidy(now);
  return answer;
}

Permit KeyedLimiter::try_fully(std::string_view key, std::int64_t cost) {
  return limit_->try_any(limit_->key_of(key), cost);
}

void KeyedLimiter::try_acquire_batch(std::span<const std::string_view> keys, std::span<Decision> decisions,
                                     std::int64_t cost) {
  detail::KeyedLimit& limit = *limit_;
  detail::Table& table = limit.store.table();
  if (keys.size() != decisions.size()) throw BadRequest("a batch needs one decision for each key");
  if (limit.rule().is_concurrency()) throw BadRequest("a batch cannot hold slots; use try_acquire");
  const bool quick = quick_ && detail::can_ever_pass(detail::checked_cost(cost), bucket_.size);

  constexpr std::size_t group = 32;
  std::array<Fingerprint, group> fingerprints;
  std::array<detail::Page*, group> pages{};
  std::array<Found, group> found;
  for (std::size_t first = 0; first < keys.size(); first += group) {
    const std::size_t count = std::min(group, keys.size() - first);
    for (std::size_t index = 0; index < count; ++index) {
      fingerprints[index] = limit.key_of(keys[first + index]);
      pages[index] = &table.page_for(fingerprints[index]);
      prefetch_probes(*pages[index], fingerprints[index], 0, 2);
    }
    const bool share_time = quick && limit.room().empty();
    // Those that are not at home wait for the next lines, while the others are looked up.
    std::array<std::uint8_t, group> strays{};
    std::size_t stray_count = 0;
    for (std::size_t index = 0; index < count; ++index) {
      found[index] = share_time ? find_near_home(*pages[index], fingerprints[index]) : Found{};
      if (!share_time || found[index].slot != nullptr) continue;
      strays[stray_count++] = static_cast<std::uint8_t>(index);
      prefetch_probes(*pages[index], fingerprints[index], 2, 6);
    }
    for (const std::size_t index : std::span(strays).first(stray_count))
      found[index] = find_in(*pages[index], fingerprints[index]);
    // One reading serves every slot that nobody has written since it was found. A repeated key has been.
    const detail::Micros now = limit.store.timeline().now();
    for (std::size_t index = 0; index < count; ++index) {
      const QuickAnswer answer =
          found[index].slot != nullptr ? try_bucket(bucket_, found[index], now, cost) : QuickAnswer::undecided();
      if (answer.decided()) [[likely]] {
        decisions[first + index] = Decision(answer.ruling(bucket_, info_, cost));
      } else {
        decisions[first + index] = limit.try_any(fingerprints[index], cost).detach();
      }
    }
    table.tidy(now);
  }
}

Decision KeyedLimiter::peek(std::string_view key, std::int64_t cost) {
  return limit_->peek(limit_->key_of(key), cost);
}

Decision KeyedLimiter::reserve(std::string_view key, std::int64_t cost, Duration max_delay) {
  return limit_->reserve(limit_->key_of(key), cost, max_delay);
}

Permit KeyedLimiter::acquire(std::string_view key, std::int64_t cost) {
  return detail::granted_or_thrown(acquire(key, cost, {}));
}

Permit KeyedLimiter::acquire(std::string_view key, std::int64_t cost, const Wait& wait) {
  return detail::try_then_wait([&] { return try_acquire(key, cost); },
                               [&] { return async_acquire(key, cost, wait); }, wait);
}

Acquisition KeyedLimiter::async_acquire(std::string_view key, std::int64_t cost, Wait wait) {
  return limit_->async_acquire(limit_->key_of(key), cost, std::move(wait));
}

void KeyedLimiter::charge(std::string_view key, std::int64_t cost) { limit_->charge(limit_->key_of(key), cost); }
void KeyedLimiter::reset(std::string_view key) { limit_->reset(limit_->key_of(key)); }
void KeyedLimiter::sweep() { limit_->store.table().sweep_all(limit_->store.timeline().now()); }
MemoryStats KeyedLimiter::stats() const { return limit_->store.stats(); }

}  // namespace weir
