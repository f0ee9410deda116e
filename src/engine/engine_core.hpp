#pragma once

#include <array>
#include <atomic>
#include <memory>
#include <mutex>
#include <utility>
#include <vector>

#include "engine/policy_set.hpp"
#include "engine/request_checks.hpp"
#include "engine/shared_backend.hpp"
#include "engine/submission.hpp"
#include "engine/thread_cache.hpp"
#include "engine/wait_room.hpp"
#include "weir/engine.hpp"

namespace weir::detail {

/// Joins an engine's policies, its waiters and its store.
class EngineCore final : public Issuer {
 public:
  EngineCore(Store store, EngineOptions options)
      : store_(std::move(store)),
        shared_(store_.backend().shared()),
        local_(shared_ == nullptr ? static_cast<LocalBackend*>(&store_.backend()) : nullptr),
        room_(options.max_waiters) {
    if (shared_ != nullptr) shared_->serve(room_);
  }
  EngineCore(const EngineCore&) = delete;
  EngineCore& operator=(const EngineCore&) = delete;
  ~EngineCore() {
    if (shared_ != nullptr) shared_->stop_serving(room_);
  }

  [[nodiscard]] const Timeline& timeline() const { return store_.backend().timeline(); }
  /// One of these two is null.
  SharedBackend* shared() { return shared_; }
  LocalBackend* local() { return local_; }
  WaitRoom& room() { return room_; }
  ItemRules& item_rules() { return item_rules_; }

  void reload(const std::vector<Policy>& policies) {
    const std::lock_guard one_at_a_time(reloading_);
    auto edition = std::make_shared<const PolicySet>(policies, store_.backend());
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

  // For a shared store:

  std::shared_ptr<Inquiry> inquire(const Request& request, Terms terms, bool blocking, const Seat* seat = nullptr) {
    Order order{.terms = terms};
    if (!policies().resolve(request, order)) return blocked();
    return shared_->decide(order, request, {blocking, room_.count_ahead_now(order.claims, request.priority, seat)});
  }

  // For a local store:

  void judge(const Request& request, Order& order, Judgement& judgement, const Seat* seat = nullptr) {
    if (!policies().resolve(request, order)) {
      judgement.ruling.reason = Reason::blocked;
      return;
    }
    const auto lock = room_.make_way(order.claims, request.priority, seat);
    local_->decide(order, judgement);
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
    Freed freed;
    const bool released = local_->release(ticket, settlement, freed);
    room_.call_first(freed);
    return released;
  }

  void take_back(Holding holding, const Settlement* settlement) override {
    if (settlement != nullptr) check_settlement(*settlement);
    if (holding.record == nullptr) {
      release({holding.low, holding.high}, settlement == nullptr ? Settlement{} : *settlement);
      return;
    }
    Freed freed;
    local_->finish(static_cast<Grant*>(holding.record), settlement, freed);
    room_.call_first(freed);
  }

 private:
  static std::shared_ptr<Inquiry> blocked() {
    const auto answer = std::make_shared<Inquiry>();
    ruling_of(answer->permit).reason = Reason::blocked;
    answer->keep();
    return answer;
  }

  static std::size_t next_cache_place() {
    static std::atomic<std::size_t> engines{0};
    return engines++ % 8;
  }

  Store store_;
  SharedBackend* shared_;
  LocalBackend* local_;
  std::size_t cache_place_ = next_cache_place();
  std::atomic<const PolicySet*> current_{nullptr};
  WaitRoom room_;
  std::mutex reloading_;
  std::mutex publishing_;
  std::shared_ptr<const PolicySet> published_;
  ItemRules item_rules_{store_.backend()};
};

}  // namespace weir::detail
