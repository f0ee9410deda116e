#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <vector>

#include "weir/decision.hpp"
#include "weir/explanation.hpp"
#include "weir/item.hpp"
#include "weir/later.hpp"
#include "weir/permit.hpp"
#include "weir/policy.hpp"
#include "weir/request.hpp"
#include "weir/stats.hpp"
#include "weir/store.hpp"
#include "weir/wait.hpp"

namespace weir {

namespace detail {
class EngineCore;
}

struct EngineOptions {
  /// One more is refused as `overload`, or else the latest of a lower priority is.
  std::size_t max_waiters = 100'000;
  bool count = true;  ///< the decisions, for stats()
  /// Makes a meter for each adaptive rate.
  std::function<LoadMeter()> load = system_load;
  /// Sees requests with their last answers, on any thread: all of them while they are few, and under load a random
  /// sample, in which each stands for `weight`. It must not call the engine.
  std::function<void(const Request&, const Decision&, std::uint64_t weight)> watch{};
};

/// Decides requests by named policies. Thread-safe. A request that cannot be decided throws BadRequest.
///
/// With a shared store, a call that "never blocks" still waits for the store's answer. Those named async_ do not.
class Engine {
 public:
  /// Throws InvalidRule.
  explicit Engine(const std::vector<Policy>& policies, Store store = MemoryStore{}, EngineOptions options = {});
  Engine(Engine&&) noexcept;
  Engine& operator=(Engine&&) noexcept;
  ~Engine();

  /// Replaces the policies and keeps what has been used. If it throws InvalidRule, the old ones stay.
  void reload(const std::vector<Policy>& policies);

  // For work in this process: the permit holds the slots.

  /// Never blocks, so it passes a leaky bucket only with no delay.
  Permit try_acquire(const Request& request);
  /// Blocks until allowed. Throws Refused if no wait can help.
  Permit acquire(const Request& request);
  [[nodiscard]] Permit acquire(const Request& request, const Wait& wait);
  Acquisition async_acquire(const Request& request, Wait wait = {});
  /// For a request that cancelled its grant because it could not use it in time. It goes before the other waiters
  /// of its priority, and a new grant is not counted in stats().
  Acquisition async_acquire_again(const Request& request, Wait wait);

  // For work elsewhere: a ticket holds the slots, until it is released or its lease ends.

  /// Never blocks. The caller must sit out the decision's delay().
  Decision decide(const Request& request);
  /// The same, as a permit that can be cancelled during that delay. Its ticket is released unless it is detached.
  Permit reserve(const Request& request, Duration max_delay = forever);
  /// Queues and sits out any delay, within `wait`, and then gives such a permit.
  Acquisition async_decide(const Request& request, Wait wait);
  /// False, and nothing changes, if the ticket has already ended.
  bool release(Ticket ticket, const Settlement& settlement = {});
  /// Gives a live ticket its life again, from now.
  bool renew(Ticket ticket);
  /// How often this request's ticket would need renewing: its `hold`, or else the shortest lease of the slots that
  /// it takes. Zero if there would be no ticket. It does not ask the store.
  [[nodiscard]] Duration lease_of(const Request& request) const;

  /// What decide() would answer, charging nothing.
  [[nodiscard]] Decision peek(const Request& request);
  /// Records a cost afterwards, even into debt. Given only `costs`, it charges only those limits.
  /// Throws StoreFull. Of the decision, only degraded() says anything.
  Decision charge(const Request& request);
  /// Forgets the keys, and lifts their pauses. False if the selection names no key.
  bool reset(const Selection& selection);
  /// Refuses the keys for a time; a longer pause stands. False if the selection names no key. Throws StoreFull.
  bool pause(const Selection& selection, Duration length);

  // The same calls for an event loop. The request is checked and copied before they return.

  Later<Permit> async_reserve(const Request& request, Duration max_delay = forever);
  /// async_reserve, with a delay of at most `wait` unless that is zero, for a caller who goes on to async_decide if
  /// the answer is worth_waiting() for. Such an answer is left out of stats(), so that the request counts once.
  Later<Permit> async_first_try(const Request& request, Duration wait);
  Later<bool> async_release(Ticket ticket, const Settlement& settlement = {});
  Later<bool> async_renew(Ticket ticket);
  Later<Decision> async_peek(const Request& request);
  Later<Decision> async_charge(const Request& request);
  Later<bool> async_reset(const Selection& selection);
  Later<bool> async_pause(const Selection& selection, Duration length);

  // For limits that come with the call.

  /// Decides up to bounds::max_items items together. Items with the same counts add up. Throws
  /// InvalidRule for bad numbers, and StoreFull past bounds::max_item_algorithms. A full store refuses an item as
  /// `overload`.
  Later<Statement> async_submit(std::span<const Item> items);
  /// Forgets a token bucket's count. False if it was unused.
  Later<bool> async_forget(std::string_view space, std::string_view key);

  [[nodiscard]] std::size_t waiters() const;
  [[nodiscard]] EngineStats stats() const;
  /// Which limits and overrides a request meets, and how each of its keys stands. It charges nothing, and waits
  /// for a shared store.
  [[nodiscard]] Explanation explain(const Request& request);

 private:
  std::unique_ptr<detail::EngineCore> core_;
};

}  // namespace weir
