#pragma once

#include <cstdint>

#include "engine/backend.hpp"
#include "engine/errand.hpp"
#include "engine/wait_room.hpp"
#include "limiter/quick.hpp"
#include "weir/permit.hpp"
#include "weir/wait.hpp"

namespace weir::detail {

/// All that Limiter and KeyedLimiter do off their quick paths. They differ only in where the state is.
class SingleLimit : public Issuer {
 public:
  SingleLimit(const SingleLimit&) = delete;
  SingleLimit& operator=(const SingleLimit&) = delete;

  Permit try_acquire(Fingerprint key, std::int64_t cost);
  Decision peek(Fingerprint key, std::int64_t cost);
  Decision reserve(Fingerprint key, std::int64_t cost, Duration max_delay);
  Acquisition async_acquire(Fingerprint key, std::int64_t cost, Wait wait);
  void charge(Fingerprint key, std::int64_t cost);
  void reset(Fingerprint key);

  [[nodiscard]] const Rule& rule() const { return *rule_; }
  [[nodiscard]] const WaitRoom& room() const { return room_; }
  /// The token bucket that a QuickAnswer describes. Of size zero for a vast one, or any other algorithm.
  [[nodiscard]] Bucket quick_bucket() const {
    const auto* bucket = std::get_if<Bucket>(&rule_->kernel);
    const bool quick = bucket != nullptr && !bucket->leaky && Bucket::is_narrow(bucket->ticks(bucket->size));
    return quick ? *bucket : Bucket{};
  }

  [[nodiscard]] bool is_usual(std::int64_t cost) const {
    return can_ever_pass(cost, rule_->size) && (cost == 1 || !rule_->is_concurrency());
  }

  /// A try by the quick path where it can be, for a usual cost. `place` says where the state is.
  template <class Place>
  [[gnu::always_inline]] Permit try_usually(Place& place, Fingerprint key, std::int64_t cost) {
    Permit permit(Ruling{.limit = &rule_->info});
    const auto with = [&]<class Chosen>(const Chosen& kernel) __attribute__((always_inline)) {
      for (Backoff backoff;; backoff.wait()) {
        const Found found = place.find(key);
        if (found.slot == nullptr) return false;
        const Moment at = place.timeline().read();
        const Quick result = try_kernel(kernel, found, at, cost, ruling_of(permit), place);
        if (result == Quick::contended) continue;
        if (result == Quick::unusual) return false;
        if (std::is_same_v<Chosen, Slots> && permit) issue(permit, {key.low, key.high});
        place.tidy(at.now);
        return true;
      }
    };
    if (!std::visit(with, rule_->kernel)) permit = try_acquire(key, cost);
    return permit;
  }

 protected:
  SingleLimit() : room_(SIZE_MAX) {}
  ~SingleLimit() = default;

  /// Throws InvalidRule.
  static RuleSpec spec_of(const Algorithm& algorithm);
  void set_rule(const Rule& rule) { rule_ = &rule; }

 private:
  class LimitErrand;

  [[nodiscard]] virtual const Timeline& timeline() const = 0;
  virtual void decide(const Order& order, Judgement& judgement) = 0;
  virtual void unpin(Fingerprint key) = 0;
  virtual void forget(const Claim& claim) = 0;

  Attempt attempt(Fingerprint key, std::int64_t cost, Terms terms, const Seat* seat = nullptr);
  void take_back(Holding holding, const Settlement* settlement) final;

  const Rule* rule_ = nullptr;
  WaitRoom room_;
};

}  // namespace weir::detail
