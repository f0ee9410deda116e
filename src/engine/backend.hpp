#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "engine/fingerprint.hpp"
#include "engine/rule.hpp"
#include "system/timeline.hpp"
#include "weir/detail/inline_list.hpp"
#include "weir/item.hpp"
#include "weir/request.hpp"

namespace weir {
struct StoreStats;
}

namespace weir::detail {

class Hasher;
class SharedBackend;
class Submission;

/// What one request wants of one limit.
struct Claim {
  const Rule* rule;
  Fingerprint key;  ///< of the `per` values, with the rule's state salt
  std::int64_t cost;
  std::int64_t ahead;
};

enum class Action : std::uint8_t { acquire, peek, charge };

/// Who holds a grant's slots.
enum class Holder : std::uint8_t { permit, ticket };

/// The part of an order that is the same for each claim.
struct Terms {
  Action action = Action::acquire;
  Holder holder = Holder::permit;
  bool cancellable = false;  ///< a permit will stand for the grant while its delay is sat out
  bool borrow = false;       ///< see Ask
  std::uint8_t shadows = 0;  ///< how many claims, at the end, are to delay nothing and show in no answer
  Micros max_delay = 0;      ///< see Ask
  Micros hold = 0;           ///< zero if not asked for
};

/// Wants to know how a grant ends, so the store keeps it with one. It is destroyed untold if the order is refused
/// or the lease runs out.
class Witness {
 public:
  virtual ~Witness() = default;
  virtual void granted(Micros go_at) = 0;
  virtual void ended(Micros now, const Settlement* settlement) = 0;
};

struct Order {
  [[nodiscard]] std::size_t enforced() const { return claims.size() - terms.shadows; }

  Terms terms;
  InlineList<Claim, bounds::max_limits> claims{};
  std::optional<Fingerprint> id{};
  std::shared_ptr<Witness> witness{};
};

/// What a store keeps of a grant in order to finish it.
struct Grant;

struct Judgement {
  void start_over() {
    ruling = {};
    deciding = 0;
    recheck = 0;
    objections = 0;
    too_late = false;
  }

  Ruling& ruling;                ///< starts as Ruling{}
  std::size_t deciding = 0;      ///< the claim that `ruling.limit` names
  Micros recheck = 0;            ///< when a waiter should ask again
  std::uint32_t objections = 0;  ///< a bit for each claim that did not pass
  bool too_late = false;         ///< a leaky bucket's queue is longer than the caller will sit out
  Grant* grant = nullptr;        ///< for a permit, which must hand it to finish()
};

/// Where a refused request would wait, and for how long.
struct Setback {
  void note(const Judgement& judgement, std::span<const Claim> claims) {
    recheck = judgement.recheck;
    too_late = judgement.too_late;
    if (claims.empty()) return;
    line = claims[judgement.deciding].key;
    cost = claims[judgement.deciding].cost;
    behind_others = claims[judgement.deciding].ahead > 0;
  }

  Micros recheck = 0;
  bool too_late = false;
  bool behind_others = false;
  Fingerprint line;
  std::int64_t cost = 0;
};

/// Keys that now have more room, so that their waiters should look again.
using Freed = InlineList<Fingerprint, bounds::max_limits>;

/// What the engine needs of any store, which is either a LocalBackend or a SharedBackend.
class Backend {
 public:
  virtual ~Backend() = default;

  [[nodiscard]] virtual const Timeline& timeline() const = 0;
  [[nodiscard]] virtual const Hasher& hasher() const = 0;

  /// Makes `specs` the rules in force, and returns their Rules in the same order.
  virtual std::vector<const Rule*> adopt(std::span<const RuleSpec> specs) = 0;
  /// The rule for an Item's numbers or an adaptive limit's, which no reload touches. Throws StoreFull.
  virtual const Rule& intern(const RuleSpec& spec) = 0;

  /// See store_stats().
  virtual StoreStats census() = 0;

  virtual SharedBackend* shared() { return nullptr; }
};

/// A store that answers at once. Each call is atomic.
class LocalBackend : public Backend {
 public:
  virtual void decide(const Order& order, Judgement& judgement) = 0;
  virtual void finish(Grant* grant, const Settlement* settlement, Freed& freed) = 0;
  virtual bool release(Ticket ticket, const Settlement& settlement, Freed& freed) = 0;
  virtual bool renew(Ticket ticket) = 0;
  virtual void reset(std::span<const Claim> claims) = 0;
  virtual void pause(std::span<const Claim> claims, Micros length) = 0;
  virtual Statement submit(Submission& submission) = 0;
};

}  // namespace weir::detail
