#include "weir/engine.hpp"

#include <algorithm>
#include <array>
#include <atomic>
#include <mutex>
#include <utility>

#include "engine/errand.hpp"
#include "engine/owned_request.hpp"
#include "engine/policy_set.hpp"
#include "engine/request_checks.hpp"
#include "engine/thread_cache.hpp"

namespace weir {
namespace detail {

class EngineCore final : public Issuer {
 public:
  EngineCore(Store store, EngineOptions options)
      : store_(std::move(store)), backend_(store_.backend()), room_(options.max_waiters) {}

  Backend& backend() { return backend_; }
  WaitRoom& room() { return room_; }

  void reload(const std::vector<Policy>& policies) {
    const std::lock_guard one_at_a_time(reloading_);
    auto edition = std::make_shared<const PolicySet>(policies, backend_);
    {
      const std::lock_guard lock(publishing_);
      published_.swap(edition);
      current_ = published_.get();
    }
    room_.call_everyone();
  }

  /// Valid until this thread's next call. Each thread keeps its own reference, so requests share no counter.
  const PolicySet& policies() {
    auto& kept = ThreadCache<std::array<std::shared_ptr<const PolicySet>, 8>>::get()[cache_place_];
    if (kept.get() != current_.load(std::memory_order_acquire)) [[unlikely]] {
      const auto stale = std::move(kept);
      const std::lock_guard lock(publishing_);
      kept = published_;
    }
    return *kept;
  }

  void judge(const Request& request, Order& order, Judgement& judgement, const Seat* seat = nullptr) {
    if (!policies().resolve(request, order)) {
      judgement.ruling.reason = Reason::blocked;
      return;
    }
    const auto lock = room_.make_way(order.claims, request.priority, seat);
    backend_.decide(order, judgement);
  }

  Decision decide(const Request& request, Terms terms) {
    Order order{.terms = terms};
    Decision decision{Ruling{}};
    Judgement judgement{ruling_of(decision)};
    judge(request, order, judgement);
    return decision;
  }

  Judgement acquire(const Request& request, Order& order, Permit& permit, const Seat* seat = nullptr) {
    Judgement judgement{ruling_of(permit)};
    judge(request, order, judgement, seat);
    if (judgement.grant != nullptr) issue(permit, {.record = judgement.grant});
    // A ticket with an id stays, since its caller may ask for it again.
    if (permit.ticket() && !order.id) issue(permit, {permit.ticket().low, permit.ticket().high});
    return judgement;
  }

  bool release(Ticket ticket, const Settlement& settlement) {
    check_settlement(settlement);
    Freed freed;
    const bool released = ticket && backend_.release(ticket, settlement, freed);
    room_.call_first(freed);
    return released;
  }

  void take_back(Holding holding, const Settlement* settlement) override {
    if (holding.record == nullptr) {
      release({holding.low, holding.high}, settlement == nullptr ? Settlement{} : *settlement);
      return;
    }
    if (settlement != nullptr) check_settlement(*settlement);
    Freed freed;
    backend_.finish(static_cast<Grant*>(holding.record), settlement, freed);
    room_.call_first(freed);
  }

 private:
  static std::size_t next_cache_place() {
    static std::atomic<std::size_t> engines{0};
    return engines++ % 8;
  }

  Store store_;
  Backend& backend_;
  std::size_t cache_place_ = next_cache_place();
  std::atomic<const PolicySet*> current_{nullptr};
  WaitRoom room_;
  std::mutex reloading_;
  std::mutex publishing_;
  std::shared_ptr<const PolicySet> published_;
};

namespace {

class PolicyErrand final : public Errand {
 public:
  PolicyErrand(EngineCore& core, const Request& request, Holder holder)
      : Errand(core.room(), core.backend().timeline(), request.priority),
        core_(core),
        request_(request),
        holder_(holder) {}

  Attempt attempt(const Seat* seat, Micros max_delay) override {
    Order order{.terms = {.holder = holder_, .cancellable = true, .max_delay = max_delay}};
    Attempt attempt;
    attempt.note(core_.acquire(request_.view(), order, attempt.permit, seat), order);
    return attempt;
  }

 private:
  EngineCore& core_;
  OwnedRequest request_;
  Holder holder_;
};

}  // namespace
}  // namespace detail

using detail::Action;
using detail::Holder;
using detail::Order;

Engine::Engine(const std::vector<Policy>& policies, Store store, EngineOptions options)
    : core_(std::make_unique<detail::EngineCore>(std::move(store), options)) {
  reload(policies);
}
Engine::Engine(Engine&&) noexcept = default;
Engine& Engine::operator=(Engine&&) noexcept = default;
Engine::~Engine() = default;

void Engine::reload(const std::vector<Policy>& policies) { core_->reload(policies); }

Permit Engine::try_acquire(const Request& request) {
  Order order;
  Permit permit{detail::Ruling{}};
  core_->acquire(request, order, permit);
  return permit;
}

Permit Engine::acquire(const Request& request) { return detail::granted_or_thrown(acquire(request, {})); }

Permit Engine::acquire(const Request& request, const Wait& wait) {
  return detail::try_then_wait([&] { return try_acquire(request); }, [&] { return async_acquire(request, wait); },
                               wait);
}

Acquisition Engine::async_acquire(const Request& request, Wait wait) {
  return {std::make_unique<detail::PolicyErrand>(*core_, request, Holder::permit), std::move(wait)};
}

Decision Engine::decide(const Request& request) {
  return core_->decide(request, {.holder = Holder::ticket, .max_delay = detail::never});
}

Permit Engine::reserve(const Request& request, Duration max_delay) {
  const detail::Micros longest = std::clamp(max_delay.count(), detail::Micros{0}, detail::never);
  Order order{.terms = {.holder = Holder::ticket, .cancellable = true, .max_delay = longest}};
  Permit permit{detail::Ruling{}};
  core_->acquire(request, order, permit);
  return permit;
}

Acquisition Engine::async_decide(const Request& request, Wait wait) {
  return {std::make_unique<detail::PolicyErrand>(*core_, request, Holder::ticket), std::move(wait)};
}

bool Engine::release(Ticket ticket, const Settlement& settlement) { return core_->release(ticket, settlement); }
bool Engine::renew(Ticket ticket) { return ticket && core_->backend().renew(ticket); }

Decision Engine::peek(const Request& request) {
  return core_->decide(request, {.action = Action::peek, .holder = Holder::ticket, .max_delay = detail::never});
}

Decision Engine::charge(const Request& request) { return core_->decide(request, {.action = Action::charge}); }

bool Engine::reset(const Selection& selection) {
  const std::vector<detail::Claim> claims = core_->policies().select(selection);
  core_->backend().reset(claims);
  for (const detail::Claim& claim : claims) core_->room().call_first({&claim.key, 1});
  return !claims.empty();
}

bool Engine::pause(const Selection& selection, Duration length) {
  const std::vector<detail::Claim> claims = core_->policies().select(selection);
  core_->backend().pause(claims, detail::checked_micros("for", length));
  return !claims.empty();
}

Later<Permit> Engine::async_reserve(const Request& request, Duration max_delay) {
  return Later(reserve(request, max_delay));
}
Later<bool> Engine::async_release(Ticket ticket, const Settlement& settlement) {
  return Later(release(ticket, settlement));
}
Later<bool> Engine::async_renew(Ticket ticket) { return Later(renew(ticket)); }
Later<Decision> Engine::async_peek(const Request& request) { return Later(peek(request)); }
Later<Decision> Engine::async_charge(const Request& request) { return Later(charge(request)); }
Later<bool> Engine::async_reset(const Selection& selection) { return Later(reset(selection)); }
Later<bool> Engine::async_pause(const Selection& selection, Duration length) {
  return Later(pause(selection, length));
}

std::size_t Engine::waiters() const { return core_->room().size(); }

}  // namespace weir
