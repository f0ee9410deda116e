#include "weir/engine.hpp"

#include <algorithm>
#include <utility>

#include "engine/engine_core.hpp"
#include "engine/errand.hpp"
#include "engine/owned_request.hpp"

namespace weir {
namespace detail {
namespace {

class PolicyErrand final : public Errand {
 public:
  PolicyErrand(EngineCore& core, const Request& request, Holder holder)
      : Errand(core.room(), core.timeline(), request.priority), core_(core), request_(request), holder_(holder) {
    shared = core.shared() != nullptr;
  }

  Attempt attempt(const Seat* seat, Micros max_delay) override {
    Order order{.terms = terms(max_delay)};
    Attempt attempt;
    const Judgement judgement = core_.acquire(request_.view(), order, attempt.permit, seat);
    attempt.note(judgement, order.claims);
    return attempt;
  }

  std::shared_ptr<Inquiry> inquire(const Seat* seat, Micros max_delay) override {
    return core_.inquire(request_.view(), terms(max_delay), blocking, seat);
  }

 private:
  [[nodiscard]] Terms terms(Micros max_delay) const {
    return {.holder = holder_, .cancellable = true, .max_delay = max_delay};
  }

  EngineCore& core_;
  OwnedRequest request_;
  Holder holder_;
};

constexpr Terms to_decide{.holder = Holder::ticket, .max_delay = never};
constexpr Terms to_peek{.action = Action::peek, .holder = Holder::ticket, .max_delay = never};
constexpr Terms to_charge{.action = Action::charge};

Terms to_reserve(Duration max_delay) {
  return {
      .holder = Holder::ticket, .cancellable = true, .max_delay = std::clamp(max_delay.count(), Micros{0}, never)};
}

[[gnu::noinline]] Permit await_permit(EngineCore& core, const Request& request, Terms terms) {
  return blocking([&] { return Later<Permit>(core.inquire(request, terms, true)); });
}

[[gnu::always_inline]] inline Permit permit_now(EngineCore& core, const Request& request, Terms terms) {
  Order order{.terms = terms};
  Permit permit{Ruling{}};
  core.acquire(request, order, permit);
  return permit;
}

Decision decision_now(EngineCore& core, const Request& request, Terms terms) {
  return core.shared() != nullptr ? await_permit(core, request, terms).detach() : core.decide(request, terms);
}

Later<Decision> decision_later(EngineCore& core, const Request& request, Terms terms) {
  if (core.shared() != nullptr) return Later<Decision>(core.inquire(request, terms, false));
  return Later(core.decide(request, terms));
}

}  // namespace
}  // namespace detail

using detail::await_permit;
using detail::blocking;
using detail::Claim;
using detail::decision_later;
using detail::decision_now;
using detail::Holder;
using detail::permit_now;

Engine::Engine(const std::vector<Policy>& policies, Store store, EngineOptions options)
    : core_(std::make_unique<detail::EngineCore>(std::move(store), options)) {
  reload(policies);
}
Engine::Engine(Engine&&) noexcept = default;
Engine& Engine::operator=(Engine&&) noexcept = default;
Engine::~Engine() = default;

void Engine::reload(const std::vector<Policy>& policies) { core_->reload(policies); }

Permit Engine::try_acquire(const Request& request) {
  if (core_->shared() != nullptr) return await_permit(*core_, request, {});
  return permit_now(*core_, request, {});
}

Permit Engine::acquire(const Request& request) { return detail::granted_or_thrown(acquire(request, {})); }

Permit Engine::acquire(const Request& request, const Wait& wait) {
  return detail::try_then_wait([&] { return try_acquire(request); }, [&] { return async_acquire(request, wait); },
                               wait);
}

Acquisition Engine::async_acquire(const Request& request, Wait wait) {
  return {std::make_unique<detail::PolicyErrand>(*core_, request, Holder::permit), std::move(wait)};
}

Acquisition Engine::async_decide(const Request& request, Wait wait) {
  return {std::make_unique<detail::PolicyErrand>(*core_, request, Holder::ticket), std::move(wait)};
}

Permit Engine::reserve(const Request& request, Duration max_delay) {
  if (core_->shared() != nullptr) return await_permit(*core_, request, detail::to_reserve(max_delay));
  return permit_now(*core_, request, detail::to_reserve(max_delay));
}

Later<Permit> Engine::async_reserve(const Request& request, Duration max_delay) {
  if (core_->shared() == nullptr) return {std::in_place, [&] { return reserve(request, max_delay); }};
  return Later<Permit>(core_->inquire(request, detail::to_reserve(max_delay), false));
}

Later<Permit> Engine::async_first_try(const Request& request, Duration wait) {
  return async_reserve(request, wait > Duration::zero() ? wait : forever);
}
EngineStats Engine::stats() const { return {}; }
Explanation Engine::explain(const Request& /*request*/) { return {}; }

Decision Engine::decide(const Request& request) { return decision_now(*core_, request, detail::to_decide); }
Decision Engine::peek(const Request& request) { return decision_now(*core_, request, detail::to_peek); }
Decision Engine::charge(const Request& request) { return decision_now(*core_, request, detail::to_charge); }

Later<Decision> Engine::async_peek(const Request& request) {
  return decision_later(*core_, request, detail::to_peek);
}
Later<Decision> Engine::async_charge(const Request& request) {
  return decision_later(*core_, request, detail::to_charge);
}

Later<bool> Engine::async_release(Ticket ticket, const Settlement& settlement) {
  detail::check_settlement(settlement);
  if (!ticket) return Later(false);
  if (core_->shared() != nullptr) return core_->shared()->release(ticket, settlement);
  return Later(core_->release(ticket, settlement));
}

Duration Engine::lease_of(const Request& request) const { return core_->policies().lease_of(request); }

Later<bool> Engine::async_renew(Ticket ticket) {
  if (!ticket) return Later(false);
  return core_->shared() != nullptr ? core_->shared()->renew(ticket) : Later(core_->local()->renew(ticket));
}

Later<bool> Engine::async_reset(const Selection& selection) {
  const std::vector<Claim> claims = core_->policies().select(selection);
  if (claims.empty()) return Later(false);
  if (core_->shared() != nullptr) return core_->shared()->reset(claims, selection.attrs);
  core_->local()->reset(claims);
  for (const Claim& claim : claims) core_->room().call_first({&claim.key, 1});
  return Later(true);
}

Later<bool> Engine::async_pause(const Selection& selection, Duration length) {
  const std::vector<Claim> claims = core_->policies().select(selection);
  const detail::Micros micros = detail::checked_micros("for", length);
  if (claims.empty()) return Later(false);
  if (core_->shared() != nullptr) return core_->shared()->pause(claims, selection.attrs, micros);
  core_->local()->pause(claims, micros);
  return Later(true);
}

bool Engine::release(Ticket ticket, const Settlement& settlement) {
  return blocking([&] { return async_release(ticket, settlement); });
}
bool Engine::renew(Ticket ticket) {
  return blocking([&] { return async_renew(ticket); });
}
bool Engine::reset(const Selection& selection) {
  return blocking([&] { return async_reset(selection); });
}
bool Engine::pause(const Selection& selection, Duration length) {
  return blocking([&] { return async_pause(selection, length); });
}

Later<Statement> Engine::async_submit(std::span<const Item> items) {
  detail::Submission submission(items, core_->item_rules());
  if (core_->shared() != nullptr) return core_->shared()->submit(submission, items);
  return Later(core_->local()->submit(submission));
}

Later<bool> Engine::async_forget(std::string_view space, std::string_view key) {
  static const Algorithm any_bucket = token_bucket(1, std::chrono::seconds{1});
  const Item look{space, key, &any_bucket, 0};
  const Claim claim = core_->item_rules().claim_for(look);
  if (core_->shared() != nullptr) return core_->shared()->forget(claim, key);
  const bool was_used = async_submit({&look, 1}).get().items[0].reset_after() > Duration::zero();
  core_->local()->reset({&claim, 1});
  return Later(was_used);
}

std::size_t Engine::waiters() const { return core_->room().size(); }

}  // namespace weir
