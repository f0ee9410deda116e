#include "weir/engine.hpp"

#include <algorithm>
#include <utility>

#include "engine/engine_core.hpp"
#include "engine/errand.hpp"

namespace weir {
namespace detail {
namespace {

constexpr Terms to_decide{.holder = Holder::ticket, .max_delay = never};
constexpr Terms to_peek{.action = Action::peek, .holder = Holder::ticket, .max_delay = never};
constexpr Terms to_charge{.action = Action::charge};

Terms to_reserve(Duration max_delay) {
  return {
      .holder = Holder::ticket, .cancellable = true, .max_delay = std::clamp(max_delay.count(), Micros{0}, never)};
}

std::shared_ptr<Inquiry> inquiry_for(EngineCore& core, const Request& request, Terms terms, Manner manner) {
  Course course;
  return core.inquire(request, terms, manner, course);
}

[[gnu::noinline]] Permit await_permit(EngineCore& core, const Request& request, Terms terms,
                                      Duration patience = {}) {
  return blocking([&] { return Later<Permit>(inquiry_for(core, request, terms, {patience, true, true})); });
}

[[gnu::always_inline]] inline Permit local_permit(EngineCore& core, const Request& request, Terms terms,
                                                  Duration patience) {
  Order order{.terms = terms};
  Course course;
  Permit permit{Ruling{}};
  core.acquire(request, order, course, permit, {patience});
  return permit;
}

[[gnu::always_inline]] inline Permit permit_now(EngineCore& core, const Request& request, Terms terms,
                                                Duration patience = {}) {
  if (core.shared() != nullptr) return await_permit(core, request, terms, patience);
  return local_permit(core, request, terms, patience);
}

[[gnu::always_inline]] inline Later<Permit> permit_later(EngineCore& core, const Request& request,
                                                         Duration max_delay, Duration patience = {}) {
  if (core.shared() != nullptr) return Later<Permit>(inquiry_for(core, request, to_reserve(max_delay), {patience}));
  return {std::in_place, [&] { return local_permit(core, request, to_reserve(max_delay), patience); }};
}

Decision decision_now(EngineCore& core, const Request& request, Terms terms) {
  return core.shared() != nullptr ? await_permit(core, request, terms).detach() : core.decide(request, terms);
}

Later<Decision> decision_later(EngineCore& core, const Request& request, Terms terms) {
  if (core.shared() != nullptr) return Later<Decision>(inquiry_for(core, request, terms, {}));
  return Later(core.decide(request, terms));
}

Decision peek_alone(EngineCore& core, const Claim& claim, const Request& request) {
  Order order{.terms = to_peek, .claims = {claim}};
  if (core.shared() != nullptr) {
    return blocking([&] {
      const Caller caller{true, core.room().count_ahead_now(order.claims, request.priority, nullptr)};
      const std::shared_ptr<Inquiry> inquiry = core.shared()->prepare(order, request, caller);
      inquiry->begin();
      return Later<Decision>(inquiry);
    });
  }
  Decision decision{Ruling{}};
  Judgement judgement{ruling_of(decision)};
  const auto lock = core.room().make_way(order.claims, request.priority, nullptr);
  core.local()->decide(order, judgement);
  return decision;
}

}  // namespace
}  // namespace detail

using detail::blocking;
using detail::Claim;
using detail::decision_later;
using detail::decision_now;
using detail::peek_alone;
using detail::permit_later;
using detail::permit_now;

Engine::Engine(const std::vector<Policy>& policies, Store store, EngineOptions options)
    : core_(std::make_unique<detail::EngineCore>(std::move(store), std::move(options))) {
  reload(policies);
}
Engine::Engine(Engine&&) noexcept = default;
Engine& Engine::operator=(Engine&&) noexcept = default;
Engine::~Engine() = default;

void Engine::reload(const std::vector<Policy>& policies) { core_->reload(policies); }

Permit Engine::try_acquire(const Request& request) { return permit_now(*core_, request, {}); }

Permit Engine::acquire(const Request& request) { return detail::granted_or_thrown(acquire(request, {})); }

Permit Engine::acquire(const Request& request, const Wait& wait) {
  const auto try_now = [&](bool will_wait) {
    return permit_now(*core_, request, {}, will_wait ? forever : Duration::zero());
  };
  return detail::try_then_wait(try_now, [&] { return async_acquire(request, wait); }, wait);
}

Permit Engine::reserve(const Request& request, Duration max_delay) {
  return permit_now(*core_, request, detail::to_reserve(max_delay));
}

Later<Permit> Engine::async_reserve(const Request& request, Duration max_delay) {
  return permit_later(*core_, request, max_delay);
}

Later<Permit> Engine::async_first_try(const Request& request, Duration wait) {
  return permit_later(*core_, request, wait > Duration::zero() ? wait : forever, wait);
}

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
  const std::vector<Claim> claims = core_->policies().select(selection, true);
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
EngineStats Engine::stats() const { return {core_->policies().stats(), waiters()}; }

Explanation Engine::explain(const Request& request) {
  std::vector<Claim> claims;
  Explanation explanation = core_->policies().explain(request, claims);
  auto claim = claims.begin();
  bool complete = true;
  for (LimitExplanation& limit : explanation.limits) {
    complete = complete && limit.use != LimitExplanation::Use::lacks_attribute;
    if (limit.use == LimitExplanation::Use::applies) limit.standing = peek_alone(*core_, *claim++, request);
  }
  try {
    explanation.verdict = peek(request);
  } catch (const BadRequest&) {
    if (complete) throw;
  }
  return explanation;
}

}  // namespace weir
