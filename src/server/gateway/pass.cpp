#include "server/gateway/pass.hpp"

#include <algorithm>
#include <string>
#include <utility>

#include "server/log.hpp"
#include "text/words.hpp"

namespace weir::server::gateway {
namespace {

constexpr std::chrono::milliseconds tolerated_lateness{20};
constexpr std::chrono::minutes hold_without_slots{1};
constexpr unsigned stops_logged_a_minute = 10;

/// The attributes that limits count by. A vendor never sees the caller's address, so its stop is not about that.
Attributes key_of(const routes::Routed& routed, bool with_address) {
  Attributes key;
  for (std::size_t i = 0; i < routed.values.size(); ++i) {
    const routes::RouteAttribute& attribute = routed.route->attrs[i];
    const bool wanted = attribute.in_key && (with_address || attribute.source.kind != routes::Source::Kind::ip);
    if (wanted && !routed.values[i].empty()) key.emplace_back(attribute.name, routed.values[i]);
  }
  return key;
}

Wait wait_of(Duration timeout, bool includes_delay) {
  Wait wait(std::max(timeout, Duration::zero()));
  wait.includes_delay = includes_delay;
  return wait;
}

}  // namespace

Pass::Pass(Engine& engine, bool shared_store, Scheduler& scheduler, Answered answered)
    : engine_(&engine), shared_store_(shared_store), scheduler_(&scheduler), answered_(std::move(answered)) {}

bool Pass::ask(routes::Routed routed) {
  routed_ = std::move(routed);
  permit_ = Permit();
  if (route().policy.empty()) return true;
  if (route().forwarding->outbound) asked_ = Clock::now();
  if (shared_store_ || route().paced || route().wait > Duration::zero()) {
    start(engine_->async_acquire(request(), wait_of(route().wait, route().wait > Duration::zero())));
    return false;
  }
  take(engine_->try_acquire(request()));
  return true;
}

Request Pass::request() const {
  Request request = routed_.request();
  if (route().forwarding->outbound) {  // only a held grant can be given back
    const Duration lease = engine_->lease_of(request);
    request.hold = lease > Duration::zero() ? lease : hold_without_slots;
  }
  return request;
}

void Pass::start(Acquisition acquisition) {
  const auto deliver = [this](Permit permit, const std::exception_ptr& error) {
    take(std::move(permit));
    const Answered answered = answered_;  // it may destroy this
    answered(error);
  };
  pending_ = std::move(acquisition).start(*scheduler_, deliver);
}

void Pass::take(Permit permit) {
  permit_ = std::move(permit);
  if (route().forwarding->outbound) granted_ = Clock::now();
}

bool Pass::is_late() const {
  return granted() && route().forwarding->outbound && Clock::now() - granted_ > tolerated_lateness;
}

void Pass::ask_again() {
  const Batch together;
  Settlement unused{.outcome = Outcome::ignored, .unused = true};
  if (!route().paced) unused.cost = 0;  // with no queue, nobody is behind a leaky bucket's turn
  permit_.settle(unused);
  permit_ = Permit();
  const Duration waited = std::chrono::floor<Duration>(granted_ - asked_);
  start(engine_->async_acquire_again(request(), wait_of(route().wait - waited, false)));
}

void Pass::pause(const routes::StopSign& sign, Duration length) {
  const auto names_a_key = [&](const Attributes& key) {
    Later<bool> paused = engine_->async_pause({route().policy, key, sign.limit}, length);
    const bool* answer = paused.immediate();
    return answer == nullptr || *answer;
  };
  const std::string policy = detail::quote(route().policy);
  try {
    const bool paused = (sign.limit.empty() && (names_a_key(key_of(routed_, false)) || names_a_key({}))) ||
                        names_a_key(key_of(routed_, true));
    if (!paused) throw BadRequest("none of its limits has a key for this call");
    const auto milliseconds = std::chrono::ceil<std::chrono::milliseconds>(length).count();
    log::write({"vendor_stop", log::Level::info, stops_logged_a_minute},
               "gateway: the vendor said stop, so " + policy + " pauses", {{"ms", milliseconds}});
  } catch (const Error& error) {
    log::write(log::rare("pause_failed", log::Level::error),
               "gateway: the vendor said stop, but " + policy + " cannot pause: " + error.what());
  }
}

void Pass::settle(Outcome outcome, std::optional<Duration> latency) {
  permit_.settle({.outcome = outcome, .latency = latency});
}

void Pass::clear() {
  pending_ = Pending();
  settle(Outcome::ignored);
  routed_.values.clear();
}

}  // namespace weir::server::gateway
