#include "limiter/single_limit.hpp"

#include <algorithm>
#include <memory>
#include <utility>

#include "engine/errand.hpp"
#include "engine/request_checks.hpp"
#include "weir/error.hpp"

namespace weir::detail {

class SingleLimit::LimitErrand final : public Errand {
 public:
  LimitErrand(SingleLimit& limit, Fingerprint key, std::int64_t cost)
      : Errand(limit.room_, limit.timeline(), Priority::normal), limit_(limit), key_(key), cost_(cost) {}

  Attempt attempt(const Seat* seat, Micros time_left) override {
    Order order = limit_.order_for(key_, cost_, {.max_delay = time_left});
    const Judgement judgement = limit_.judge(order, seat);
    return {limit_.permit_for(judgement.ruling, key_), judgement, order.claims};
  }

 private:
  SingleLimit& limit_;
  Fingerprint key_;
  std::int64_t cost_;
};

RuleSpec SingleLimit::spec_of(const Algorithm& algorithm) {
  algorithm.validate();
  return {.algorithm = algorithm};
}

Order SingleLimit::order_for(Fingerprint key, std::int64_t cost, Terms terms) const {
  if (checked_cost(cost) != 1 && rule_->is_concurrency())
    throw BadRequest("a request takes one slot, so its cost is 1");
  Order order{.terms = terms};
  order.claims.emplace_back(rule_, key, cost, 0);
  return order;
}

Judgement SingleLimit::judge(Order& order, const Seat* seat) {
  const auto lock = room_.make_way(order.claims, Priority::normal, seat);
  return decide(order);
}

Permit SingleLimit::try_acquire(Fingerprint key, std::int64_t cost) {
  Order order = order_for(key, cost, {});
  return permit_for(judge(order).ruling, key);
}

Decision SingleLimit::peek(Fingerprint key, std::int64_t cost) {
  Order order = order_for(key, cost, {.action = Action::peek});
  return Decision(judge(order).ruling);
}

Decision SingleLimit::reserve(Fingerprint key, std::int64_t cost, Duration max_delay) {
  if (!std::holds_alternative<Bucket>(rule_->kernel)) throw BadRequest("only a token or leaky bucket can reserve");
  const Micros longest = std::clamp(max_delay, Duration::zero(), bounds::max_refill).count();
  Order order = order_for(key, cost, {.borrow = true, .max_delay = longest});
  return Decision(judge(order).ruling);
}

Acquisition SingleLimit::async_acquire(Fingerprint key, std::int64_t cost, Wait wait) {
  return {std::make_unique<LimitErrand>(*this, key, cost), std::move(wait)};
}

void SingleLimit::charge(Fingerprint key, std::int64_t cost) {
  if (rule_->is_concurrency()) throw BadRequest("slots are held by permits, and cannot be charged");
  decide(order_for(key, cost, {.action = Action::charge}));
}

void SingleLimit::reset(Fingerprint key) {
  forget({rule_, key, 0, 0});
  room_.call_first({&key, 1});
}

void SingleLimit::take_back(Holding holding, const Settlement* /*settlement*/) {
  const Fingerprint key{holding.low, holding.high};
  unpin(key);
  room_.call_first({&key, 1});
}

}  // namespace weir::detail
