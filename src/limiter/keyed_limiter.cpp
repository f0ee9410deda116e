#include "weir/keyed_limiter.hpp"

#include <utility>

#include "engine/errand.hpp"
#include "engine/request_checks.hpp"
#include "limiter/lookup_group.hpp"
#include "limiter/quick.hpp"
#include "limiter/single_limit.hpp"
#include "memory/memory_backend.hpp"

namespace weir {
namespace detail {

/// A memory store with one rule, whose keys therefore need no salt.
class KeyedLimit final : public SingleLimit {
 public:
  KeyedLimit(const Algorithm& algorithm, const MemoryOptions& options)
      : SingleLimit(WaitRoom::Keys::many), store(options) {
    const RuleSpec spec = spec_of(algorithm);
    set_rule(*store.adopt({&spec, 1}).front());
  }

  [[nodiscard, gnu::always_inline]] Fingerprint key_of(std::string_view key) const { return store.hasher()(key); }
  [[gnu::always_inline]] Found find(Fingerprint key) { return store.table().find(key); }

  [[gnu::flatten, gnu::noinline]] Permit try_any(Fingerprint key, std::int64_t cost) {
    return ask<Action::acquire>(*this, key, cost);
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

using detail::Action;
using detail::Fingerprint;
using detail::Found;
using detail::QuickAnswer;

KeyedLimiter::KeyedLimiter(const Algorithm& algorithm, const MemoryOptions& options)
    : limit_(std::make_unique<detail::KeyedLimit>(algorithm, options)),
      bucket_(limit_->quick_bucket()),
      info_(&limit_->rule().info) {}
KeyedLimiter::KeyedLimiter(KeyedLimiter&&) noexcept = default;
KeyedLimiter& KeyedLimiter::operator=(KeyedLimiter&&) noexcept = default;
KeyedLimiter::~KeyedLimiter() = default;

[[gnu::flatten]] QuickAnswer KeyedLimiter::try_quickly(std::string_view key, std::int64_t cost) {
  detail::KeyedLimit& limit = *limit_;
  const Fingerprint fingerprint = limit.key_of(key);
  if (limit.room().may_have_line(fingerprint)) [[unlikely]]
    return QuickAnswer::undecided;
  const Found found = limit.find(fingerprint);
  if (found.slot == nullptr) [[unlikely]]
    return QuickAnswer::undecided;
  const detail::Micros now = limit.store.timeline().now();
  const QuickAnswer answer = try_bucket(bucket_, found, now, cost);
  limit.tidy(now);
  return answer;
}

Permit KeyedLimiter::try_fully(std::string_view key, std::int64_t cost) {
  return limit_->try_any(limit_->key_of(key), cost);
}

[[gnu::flatten]] void KeyedLimiter::try_acquire_batch(std::span<const std::string_view> keys,
                                                      std::span<Decision> decisions, std::int64_t cost) {
  detail::KeyedLimit& limit = *limit_;
  detail::Table& table = limit.store.table();
  if (keys.size() != decisions.size()) throw BadRequest("a batch needs one decision for each key");
  if (limit.rule().is_concurrency()) throw BadRequest("a batch cannot hold slots; use try_acquire");
  const bool quick = detail::can_ever_pass(detail::checked_cost(cost), bucket_.size);
  const detail::Bucket bucket = bucket_;  // a copy, which no write can be taken to change

  for (auto decision = decisions.begin(); !keys.empty();) {
    detail::LookupGroup lookups;
    for (; !keys.empty() && !lookups.full(); keys = keys.subspan(1)) lookups.start(table, limit.key_of(keys[0]));
    if (quick && limit.room().empty()) lookups.finish();
    // One reading serves every slot that nobody has written since it was found. A repeated key has been.
    const detail::Micros now = limit.store.timeline().now();
    for (const auto& [key, page, found] : lookups) {
      const QuickAnswer answer =
          found.slot != nullptr ? try_bucket(bucket, found, now, cost) : QuickAnswer::undecided;
      if (answer != QuickAnswer::undecided) [[likely]] {
        detail::ruling_of(*decision++) = ruling_from(answer, bucket, info_, cost);
      } else {
        *decision++ = limit.try_any(key, cost).detach();
      }
    }
    table.tidy(now);
  }
}

[[gnu::flatten]] Decision KeyedLimiter::peek(std::string_view key, std::int64_t cost) {
  return limit_->ask<Action::peek>(*limit_, limit_->key_of(key), cost).detach();
}

Decision KeyedLimiter::reserve(std::string_view key, std::int64_t cost, Duration max_delay) {
  return limit_->reserve(limit_->key_of(key), cost, max_delay);
}

Permit KeyedLimiter::acquire(std::string_view key, std::int64_t cost) {
  return detail::granted_or_thrown(acquire(key, cost, {}));
}

Permit KeyedLimiter::acquire(std::string_view key, std::int64_t cost, const Wait& wait) {
  return detail::try_then_wait([&](bool /*will_wait*/) { return try_acquire(key, cost); },
                               [&] { return async_acquire(key, cost, wait); }, wait);
}

Acquisition KeyedLimiter::async_acquire(std::string_view key, std::int64_t cost, Wait wait) {
  return limit_->async_acquire(limit_->key_of(key), cost, std::move(wait));
}

[[gnu::flatten]] void KeyedLimiter::charge(std::string_view key, std::int64_t cost) {
  limit_->ask<Action::charge>(*limit_, limit_->key_of(key), cost);
}

void KeyedLimiter::reset(std::string_view key) { limit_->reset(limit_->key_of(key)); }
void KeyedLimiter::sweep() { limit_->store.table().sweep_all(limit_->store.timeline().now()); }
MemoryStats KeyedLimiter::stats() const { return limit_->store.stats(); }

}  // namespace weir
