#pragma once

#include <array>
#include <atomic>
#include <memory>
#include <mutex>
#include <utility>
#include <vector>

#include "engine/onlooker.hpp"
#include "engine/policy_set.hpp"
#include "engine/request_checks.hpp"
#include "engine/shared_backend.hpp"
#include "engine/submission.hpp"
#include "engine/thread_cache.hpp"
#include "engine/wait_room.hpp"
#include "weir/engine.hpp"

namespace weir::detail {

/// How a request is asked, apart from its terms.
struct Manner {
  /// An answer that is worth waiting this long for is not the request's last, and is not counted.
  Duration patience{};
  bool counted = true;  ///< here, and not by a waiter
  bool blocking = false;
  const Seat* seat = nullptr;

  [[nodiscard]] bool counts(const Decision& answer) const { return counted && !worth_waiting(answer, patience); }
};

/// Joins an engine's policies, its waiters and its store.
class EngineCore final : public Issuer {
 public:
  EngineCore(Store store, EngineOptions options)
      : store_(std::move(store)),
        shared_(store_.backend().shared()),
        local_(shared_ == nullptr ? static_cast<LocalBackend*>(&store_.backend()) : nullptr),
        counting_(options.count),
        onlooker_(options.watch ? std::make_shared<Onlooker>(std::move(options.watch)) : nullptr),
        room_(options.max_waiters),
        lineage_{store_.backend(), std::move(options.load)} {
    if (shared_ != nullptr) shared_->serve(room_);
  }
  EngineCore(const EngineCore&) = delete;
  EngineCore& operator=(const EngineCore&) = delete;
  ~EngineCore() {
    if (onlooker_) onlooker_->dismiss();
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
    auto edition = std::make_shared<const PolicySet>(policies, lineage_, current_.load());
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

  /// With a request's last answer.
  [[gnu::always_inline]] void count(const Request& request, const Course& course, const Decision& answer) {
    if (counting_) course.count(answer);
    if (!onlooker_) return;
    if (const std::uint64_t weight = Onlooker::draw(); weight > 0) onlooker_->show(request, answer, weight);
  }

  // For a shared store (referral.cpp):

  std::shared_ptr<Inquiry> inquire(const Request& request, Terms terms, Manner manner, Course& course);

  // For a local store:

  [[gnu::always_inline]] Judgement judge(const Request& request, Order& order, Course& course, Decision& answer,
                                         const Manner& manner) {
    Judgement judgement{ruling_of(answer)};
    if (policies().resolve(request, order, course, judgement.ruling)) {
      const auto lock = room_.make_way(order.claims, request.priority, manner.seat);
      local_->decide(order, judgement);
      if (!course.policy->plain) reconsider(order, course, judgement);
    }
    if (order.terms.action == Action::acquire && manner.counts(answer)) count(request, course, answer);
    return judgement;
  }

  [[gnu::always_inline]] Decision decide(const Request& request, Terms terms) {
    Order order{.terms = terms};
    Course course;
    Decision decision{Ruling{}};
    judge(request, order, course, decision, {});
    return decision;
  }

  [[gnu::always_inline]] Judgement acquire(const Request& request, Order& order, Course& course, Permit& permit,
                                           const Manner& manner) {
    Judgement judgement = judge(request, order, course, permit, manner);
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
  [[gnu::noinline]] void reconsider(Order& order, Course& course, Judgement& judgement) {
    while (course.drop_shadows(order, judgement.ruling.reason, judgement.objections)) {
      judgement.start_over();
      local_->decide(order, judgement);
    }
    course.complete(judgement.ruling, judgement.recheck);
  }

  static std::size_t next_cache_place() {
    static std::atomic<std::size_t> engines{0};
    return engines++ % 8;
  }

  Store store_;
  SharedBackend* shared_;
  LocalBackend* local_;
  bool counting_;
  std::shared_ptr<Onlooker> onlooker_;
  std::size_t cache_place_ = next_cache_place();
  std::atomic<const PolicySet*> current_{nullptr};
  WaitRoom room_;
  Lineage lineage_;
  std::mutex reloading_;
  std::mutex publishing_;
  std::shared_ptr<const PolicySet> published_;
  ItemRules item_rules_{store_.backend()};
};

}  // namespace weir::detail
