#include "store/model.hpp"

#include <algorithm>
#include <array>

namespace weir::testing {
namespace {

/// The least number from 0 up for which `holds`, which then holds for all greater ones.
template <class Predicate>
std::int64_t least(Predicate holds) {
  std::int64_t low = 0;
  std::int64_t high = 0;
  for (; !holds(high); high = 2 * high + 1) low = high + 1;
  while (low < high) {
    const std::int64_t middle = low + (high - low) / 2;
    if (holds(middle)) {
      high = middle;
    } else {
      low = middle + 1;
    }
  }
  return low;
}

Duration wait_for(const Meter& meter, Duration now, std::int64_t cost) {
  return Duration{least([&](std::int64_t wait) { return meter.passes(now.count() + wait, cost); })};
}

/// Whether `later`, from a limit further down the policy, is the one to report in place of `earlier`.
bool displaces(const Answer& later, const Answer& earlier) {
  const auto rank = [](Reason reason) {
    constexpr std::array order{Reason::none, Reason::busy, Reason::rate, Reason::paused, Reason::never};
    return std::ranges::find(order, reason) - order.begin();
  };
  if (later.reason != earlier.reason) return rank(later.reason) > rank(earlier.reason);
  return later.ok ? later.remaining < earlier.remaining : later.retry_after > earlier.retry_after;
}

}  // namespace

Model::Key& Model::key(std::size_t limit, const std::string& user) {
  Key& found = keys_[{limit, limits_[limit].per.empty() ? "" : user}];
  if (!found.meter) found.meter = make_meter(limits_[limit].algorithm);
  return found;
}

bool Model::has_slots(std::size_t limit) const {
  return limits_[limit].algorithm.kind() == Algorithm::Kind::concurrency;
}

Answer Model::standing(std::size_t limit, const Event& event) {
  const Meter& meter = *key(limit, event.user).meter;
  const Algorithm& algorithm = limits_[limit].algorithm;
  return {.limit = limits_[limit].name,
          .remaining = least([&](std::int64_t cost) { return !meter.passes(event.at.count(), cost + 1); }),
          .reset_after = has_slots(limit) ? Duration{} : wait_for(meter, event.at, algorithm.size())};
}

Answer Model::verdict(std::size_t limit, const Event& event, Duration& longest_wait) {
  const Key& state = key(limit, event.user);
  const std::int64_t cost = event.costs[limit];
  Answer answer = standing(limit, event);
  if (cost > limits_[limit].algorithm.size()) {
    answer.reason = Reason::never;
  } else if (answer.remaining < cost) {
    answer.reason = has_slots(limit) ? Reason::busy : Reason::rate;
    if (!has_slots(limit)) answer.retry_after = wait_for(*state.meter, event.at, cost);
  }
  longest_wait = std::max({longest_wait, answer.retry_after, Duration{state.paused_until} - event.at});
  if (answer.reason != Reason::never && state.paused_until > event.at.count()) {
    answer.reason = Reason::paused;
    answer.retry_after = Duration{state.paused_until} - event.at;
    answer.remaining = 0;
    answer.reset_after = std::max(answer.reset_after, answer.retry_after);
  }
  answer.ok = answer.reason == Reason::none;
  return answer;
}

Answer Model::decide(const Event& event) {
  const std::int64_t now = event.at.count();
  Answer chosen;
  Duration longest_wait{};
  Duration delay{};
  for (std::size_t limit = 0; limit < limits_.size(); ++limit) {
    const Answer answer = verdict(limit, event, longest_wait);
    if (limit == 0 || displaces(answer, chosen)) chosen = answer;
    delay = std::max(delay, Duration{key(limit, event.user).meter->delay(now)});
  }
  if (chosen.reason == Reason::paused) chosen.retry_after = longest_wait;
  if (!chosen.ok) return chosen;

  if (event.op == Op::acquire) {
    Grant& grant = grants_[events_] = {event.user, event.length};
    for (std::size_t limit = 0; limit < limits_.size(); ++limit) {
      const auto& meter = key(limit, event.user).meter;
      grant.parts.push_back({meter, meter->charge(now, event.costs[limit]), event.costs[limit]});
    }
    start_leases(grant, now + delay.count());
    for (std::size_t limit = 0; limit < limits_.size(); ++limit) {
      const Answer answer = standing(limit, event);
      if (limit == 0 || displaces(answer, chosen)) chosen = answer;
    }
  }
  chosen.delay = delay;
  return chosen;
}

void Model::start_leases(Grant& grant, std::int64_t time) {
  if (grant.hold) grant.end = std::max(grant.end, time + grant.hold->count());
  for (std::size_t limit = 0; limit < limits_.size(); ++limit) {
    if (!has_slots(limit)) continue;
    const Part& part = grant.parts[limit];
    std::int64_t& end = part.meter->charges[part.charge].end;
    end = std::max(end, time + grant.hold.value_or(*limits_[limit].algorithm.options().lease).count());
    grant.end = std::max(grant.end, end);
  }
}

bool Model::release(const Event& event) {
  const std::int64_t now = event.at.count();
  Grant& grant = grants_[event.grant];
  if (std::exchange(grant.end, 0) <= now) return false;
  for (std::size_t limit = 0; limit < limits_.size(); ++limit) {
    // After a reset the part's meter is no longer the key's, so a refund to it changes nothing.
    const Part& part = grant.parts[limit];
    const std::int64_t real = has_slots(limit) ? 0 : event.op == Op::settle ? event.costs[limit] : part.estimate;
    if (real < part.estimate) part.meter->refund(now, part.charge, part.estimate - real);
    if (real > part.estimate) key(limit, grant.user).meter->charge(now, real - part.estimate);
  }
  return true;
}

bool Model::renew(const Event& event) {
  const std::int64_t now = event.at.count();
  Grant& grant = grants_[event.grant];
  if (grant.end <= now) return false;
  for (std::size_t limit = 0; limit < limits_.size(); ++limit) {
    const Part& part = grant.parts[limit];
    if (has_slots(limit) && part.meter->charges[part.charge].end <= now) return false;
  }
  start_leases(grant, now);
  return true;
}

bool Model::reset_or_pause(const Event& event) {
  bool touched = false;
  for (std::size_t limit = 0; limit < limits_.size(); ++limit) {
    if (limits_[limit].per.empty() != event.user.empty()) continue;
    Key& state = key(limit, event.user);
    if (event.op == Op::reset) state = {};
    if (event.op == Op::pause)
      state.paused_until = std::max(state.paused_until, (event.at + *event.length).count());
    touched = true;
  }
  return touched;
}

Answer Model::apply(const Event& event) {
  Answer answer;
  if (event.op == Op::acquire || event.op == Op::peek) answer = decide(event);
  if (event.op == Op::release || event.op == Op::settle) answer.ok = release(event);
  if (event.op == Op::renew) answer.ok = renew(event);
  if (event.op == Op::reset || event.op == Op::pause) answer.ok = reset_or_pause(event);
  for (std::size_t limit = 0; event.op == Op::charge && limit < limits_.size(); ++limit) {
    if (!has_slots(limit)) key(limit, event.user).meter->charge(event.at.count(), event.costs[limit]);
  }
  ++events_;
  return answer;
}

}  // namespace weir::testing
