#pragma once

#include <cstdint>

#include "engine/backend.hpp"
#include "engine/errand.hpp"
#include "engine/wait_room.hpp"
#include "limiter/quick.hpp"
#include "weir/permit.hpp"
#include "weir/wait.hpp"

namespace weir::detail {

/// All that Limiter and KeyedLimiter do but a token bucket's try. They differ only in where the state is.
class SingleLimit : public Issuer {
 public:
  SingleLimit(const SingleLimit&) = delete;
  SingleLimit& operator=(const SingleLimit&) = delete;

  Decision reserve(Fingerprint key, std::int64_t cost, Duration max_delay);
  Acquisition async_acquire(Fingerprint key, std::int64_t cost, Wait wait);
  void reset(Fingerprint key);

  [[nodiscard]] const Rule& rule() const { return *rule_; }
  [[nodiscard]] const WaitRoom& room() const { return room_; }
  /// The token bucket that a QuickAnswer describes. Of size zero for a vast one, or any other algorithm.
  [[nodiscard]] Bucket quick_bucket() const {
    const auto* bucket = std::get_if<Bucket>(&rule_->kernel);
    const bool quick = bucket != nullptr && !bucket->leaky && Bucket::is_narrow(bucket->ticks(bucket->size));
    return quick ? *bucket : Bucket{};
  }

  /// Takes the quick path where it can. `place` says where the state is.
  template <Action Wanted, class Place>
  [[gnu::always_inline]] Permit ask(Place& place, Fingerprint key, std::int64_t cost) {
    Permit permit(Ruling{.limit = &rule_->info});
    const auto with = [&]<class Chosen>(const Chosen& kernel) __attribute__((always_inline)) {
      constexpr bool is_slots = std::is_same_v<Chosen, Slots>;
      if (is_slots && (cost != 1 || Wanted == Action::charge)) return false;
      for (Backoff backoff;; backoff.wait()) {
        const Found found = place.find(key);
        if (found.slot == nullptr) return false;
        const Moment at = place.timeline().read();
        const Quick result = try_kernel<Wanted>(kernel, found, at, cost, ruling_of(permit), place);
        if (result == Quick::contended) continue;
        if (result == Quick::unusual) return false;
        if (is_slots && Wanted == Action::acquire && permit) issue(permit, {key.low, key.high});
        place.tidy(at.now);
        return true;
      }
    };
    const bool usual = can_ever_pass(cost, rule_->size) && !room_.may_have_line(key);
    if (!usual || !std::visit(with, rule_->kernel)) permit = ask_slowly(key, cost, Wanted);
    return permit;
  }

 protected:
  explicit SingleLimit(WaitRoom::Keys keys) : room_(SIZE_MAX, keys) {}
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

  Permit ask_slowly(Fingerprint key, std::int64_t cost, Action action);
  Attempt attempt(Fingerprint key, std::int64_t cost, Terms terms, const Seat* seat = nullptr);
  void take_back(Holding holding, const Settlement* settlement) final;

  const Rule* rule_ = nullptr;
  WaitRoom room_;
};

}  // namespace weir::detail
