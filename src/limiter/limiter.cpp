#include "weir/limiter.hpp"

#include <utility>

#include "engine/errand.hpp"
#include "limiter/quick.hpp"
#include "limiter/single_limit.hpp"
#include "memory/account.hpp"

namespace weir {
namespace detail {

/// One slot, and no table.
class LoneLimit final : public SingleLimit {
 public:
  LoneLimit(const Algorithm& algorithm, ManualClock* clock)
      : SingleLimit(WaitRoom::Keys::one), time(clock), own_rule_(spec_of(algorithm)) {
    set_rule(own_rule_);
  }
  LoneLimit(const LoneLimit&) = delete;
  LoneLimit& operator=(const LoneLimit&) = delete;
  ~LoneLimit() { free_box(form_of(own_rule_.kernel), slot.cell()); }

  [[nodiscard]] const Timeline& timeline() const override { return time; }
  Found find(Fingerprint /*key*/) { return {&slot, slot.stamp()}; }
  static void resized(std::size_t /*before*/, std::size_t /*after*/) {}
  static void tidy(Micros /*now*/) {}

  Timeline time;
  alignas(64) Slot slot{};

 private:
  /// Writes the cell back and unlocks, whatever is thrown.
  struct Locked {
    explicit Locked(Slot& its_slot) : slot(its_slot), stamp(slot.lock()), cell(slot.cell()) {}
    Locked(const Locked&) = delete;
    Locked& operator=(const Locked&) = delete;
    ~Locked() { slot.write_and_unlock(stamp, cell); }

    Slot& slot;
    Stamp stamp;
    Cell cell;
  };

  void decide(const Order& order, Judgement& judgement) override {
    Locked locked(slot);
    Account account(own_rule_, locked.cell, time.read(), nullptr);
    Tally tally(judgement);
    if (order.terms.action != Action::charge) weigh(account, 0, order.claims[0], order.terms, tally);
    if (tally.passed() && order.terms.action != Action::peek) account.commit(order.claims[0].cost);
    tally.report(own_rule_, account.standing());
    tally.close();
  }

  void unpin(Fingerprint /*key*/) override { unpin_and_unlock({&slot, slot.lock()}); }

  void forget(const Claim& /*claim*/) override {
    Locked locked(slot);
    reset_cell(form_of(own_rule_.kernel), locked.cell);
  }

  alignas(64) Rule own_rule_;
};

}  // namespace detail

using detail::Action;

Limiter::Limiter(const Algorithm& algorithm) : Limiter(algorithm, nullptr) {}
Limiter::Limiter(const Algorithm& algorithm, ManualClock& clock) : Limiter(algorithm, &clock) {}
Limiter::Limiter(const Algorithm& algorithm, ManualClock* clock)
    : limit_(std::make_unique<detail::LoneLimit>(algorithm, clock)),
      bucket_(limit_->quick_bucket()),
      info_(&limit_->rule().info) {}
Limiter::Limiter(Limiter&&) noexcept = default;
Limiter& Limiter::operator=(Limiter&&) noexcept = default;
Limiter::~Limiter() = default;

detail::QuickAnswer Limiter::try_quickly(std::int64_t cost) noexcept {
  detail::LoneLimit& limit = *limit_;
  if (!limit.room().empty()) [[unlikely]]
    return detail::QuickAnswer::undecided;
  const detail::Found found = limit.find({});
  return try_bucket(bucket_, found, limit.time.now(), cost);
}

[[gnu::flatten]] Permit Limiter::try_fully(std::int64_t cost) {
  return limit_->ask<Action::acquire>(*limit_, {}, cost);
}

[[gnu::flatten]] Decision Limiter::peek(std::int64_t cost) {
  return limit_->ask<Action::peek>(*limit_, {}, cost).detach();
}

Decision Limiter::reserve(std::int64_t cost, Duration max_delay) { return limit_->reserve({}, cost, max_delay); }
Permit Limiter::acquire(std::int64_t cost) { return detail::granted_or_thrown(acquire(cost, {})); }

Permit Limiter::acquire(std::int64_t cost, const Wait& wait) {
  return detail::try_then_wait([&](bool /*will_wait*/) { return try_acquire(cost); },
                               [&] { return async_acquire(cost, wait); }, wait);
}

Acquisition Limiter::async_acquire(std::int64_t cost, Wait wait) {
  return limit_->async_acquire({}, cost, std::move(wait));
}
[[gnu::flatten]] void Limiter::charge(std::int64_t cost) { limit_->ask<Action::charge>(*limit_, {}, cost); }
void Limiter::reset() { limit_->reset({}); }

}  // namespace weir
