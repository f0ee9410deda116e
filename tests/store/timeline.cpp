#include "store/timeline.hpp"

#include <ostream>
#include <stdexcept>
#include <utility>

namespace weir {
namespace {

std::string_view limit_name(const Decision& decision) {
  return decision.limit() == nullptr ? std::string_view{} : decision.limit()->name;
}

}  // namespace

std::ostream& operator<<(std::ostream& out, const Decision& decision) {
  return out << testing::Expected(decision.reason(), decision.retry_after())
                    .by(limit_name(decision))
                    .leaving(decision.remaining())
                    .resetting_in(decision.reset_after())
                    .after(decision.delay());
}

namespace testing {

Call costing(std::int64_t cost) { return {.cost = cost}; }
Call by_user(std::string_view user, std::int64_t cost) { return {.attrs = {{"user", user}}, .cost = cost}; }

Expected& Expected::by(std::string_view limit) {
  limit_ = limit;
  return *this;
}

Expected& Expected::leaving(std::int64_t remaining) {
  remaining_ = remaining;
  return *this;
}

Expected& Expected::resetting_in(Duration reset_after) {
  reset_after_ = reset_after;
  return *this;
}

Expected& Expected::after(Duration delay) {
  delay_ = delay;
  return *this;
}

bool operator==(const Decision& decision, const Expected& expected) {
  const auto fits = [](const auto& wanted, const auto& actual) { return !wanted || *wanted == actual; };
  return expected.reason_ == decision.reason() && fits(expected.retry_after_, decision.retry_after()) &&
         fits(expected.limit_, limit_name(decision)) && fits(expected.remaining_, decision.remaining()) &&
         fits(expected.reset_after_, decision.reset_after()) && fits(expected.delay_, decision.delay());
}

std::ostream& operator<<(std::ostream& out, const Expected& expected) {
  out << (expected.reason_ == Reason::none ? "allowed" : to_string(expected.reason_));
  if (expected.limit_) out << " by '" << *expected.limit_ << "'";
  if (expected.remaining_) out << ", " << *expected.remaining_ << " left";
  if (expected.retry_after_) out << ", retry in " << expected.retry_after_->count() << " us";
  if (expected.reset_after_) out << ", reset in " << expected.reset_after_->count() << " us";
  if (expected.delay_) out << ", delay " << expected.delay_->count() << " us";
  return out;
}

Timeline::Timeline(MakeStore make_store, Policy policy, Time start)
    : policy_(std::move(policy)), clock_(start), engine_({policy_}, make_store(clock_)) {}

Timeline& Timeline::at(Duration time) {
  clock_.set(Time{time});
  return *this;
}

Request Timeline::request_for(const Call& call) const {
  return {policy_.name, call.attrs, call.cost, call.costs, call.hold, call.id, call.priority};
}

Decision Timeline::ask(const Call& call) { return engine_.decide(request_for(call)); }
Decision Timeline::peek(const Call& call) { return engine_.peek(request_for(call)); }
void Timeline::charge(const Call& call) { engine_.charge(request_for(call)); }

int Timeline::admits(int times, const Call& call, Duration gap) {
  int admitted = 0;
  for (int turn = 0; turn < times; ++turn) {
    if (turn > 0) clock_.advance(gap);
    if (ask(call)) ++admitted;
  }
  return admitted;
}

Ticket Timeline::hold(std::int64_t estimate) {
  const Ticket ticket = ask({.cost = estimate, .hold = 1min}).ticket();
  if (!ticket) throw std::logic_error("the estimate was given no ticket");
  return ticket;
}

bool Timeline::reset(const Attributes& attrs, std::string_view limit) {
  return engine_.reset({policy_.name, attrs, limit});
}

bool Timeline::pause(Duration length, const Attributes& attrs, std::string_view limit) {
  return engine_.pause({policy_.name, attrs, limit}, length);
}

void Timeline::reload(std::vector<Limit> limits) {
  Policy changed = policy_;
  changed.limits = std::move(limits);
  engine_.reload({changed});
  policy_ = std::move(changed);
}

void Timeline::change_to(const Algorithm& algorithm) {
  std::vector<Limit> limits = policy_.limits;
  limits.front().algorithm = algorithm;
  reload(std::move(limits));
}

}  // namespace testing
}  // namespace weir
