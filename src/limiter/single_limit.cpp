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

  Attempt attempt(const Seat* seat, Micros max_delay) override {
    return limit_.attempt(key_, cost_, {.max_delay = max_delay}, seat);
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

Attempt SingleLimit::attempt(Fingerprint key, std::int64_t cost, Terms terms, const Seat* seat) {
  if (checked_cost(cost) != 1 && rule_->is_concurrency())
    throw BadRequest("a request takes one slot, so its cost is 1");
  Order order{.terms = terms};
  order.claims.emplace_back(rule_, key, cost, 0);
  Attempt attempt;
  Judgement judgement{ruling_of(attempt.permit)};
  const auto lock = room_.make_way(order.claims, Priority::normal, seat);
  decide(order, judgement);
  attempt.note(judgement, order.claims);
  if (attempt.permit && rule_->is_concurrency() && terms.action == Action::acquire)
    issue(attempt.permit, {key.low, key.high});
  return attempt;
}

Permit SingleLimit::ask_slowly(Fingerprint key, std::int64_t cost, Action action) {
  if (action == Action::charge && rule_->is_concurrency())
    throw BadRequest("slots are held by permits, and cannot be charged");
  return attempt(key, cost, {.action = action}).permit;
}

Decision SingleLimit::reserve(Fingerprint key, std::int64_t cost, Duration max_delay) {
  if (!std::holds_alternative<Bucket>(rule_->kernel)) throw BadRequest("only a token or leaky bucket can reserve");
  const Micros longest = std::clamp(max_delay, Duration::zero(), bounds::max_refill).count();
  return attempt(key, cost, {.borrow = true, .max_delay = longest}).permit.detach();
}

Acquisition SingleLimit::async_acquire(Fingerprint key, std::int64_t cost, Wait wait) {
  return {std::make_unique<LimitErrand>(*this, key, cost), std::move(wait)};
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
