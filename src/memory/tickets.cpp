// Finishing grants: freeing slots, settling costs and renewing leases.

#include <algorithm>
#include <array>
#include <memory>
#include <vector>

#include "engine/request_checks.hpp"
#include "engine/thread_cache.hpp"
#include "memory/account.hpp"
#include "memory/memory_backend.hpp"
#include "memory/transaction.hpp"

namespace weir::detail {
namespace {

using SpareGrants = ThreadCache<std::vector<std::unique_ptr<Grant>>>;
constexpr std::size_t most_spare_grants = 64;

struct RandomTickets {
  std::array<Ticket, 16> tickets;
  std::size_t left = 0;
};

Micros expiry_in(const Transaction::Item& item) { return static_cast<Micros>(item.cell.high); }

/// A client may send any bits as a ticket, so they may name some other kind of key.
bool is_live_ticket(const Transaction::Item& item, Moment at) {
  return item.present() && item.found.stamp.form() == Form::ticket && expiry_in(item) > at.now;
}

/// The keys of a grant, each with the word that a reset may have left since, locked together.
class Reckoning {
 public:
  Reckoning(Table& table, const Timeline& time) : transaction(table, time), book_(table.book()) {}

  void add(const Receipt& receipt, bool maybe_reset) {
    const Rule& rule = book_[receipt.rule].latest();
    Transaction::Item* state = &transaction.add(receipt.key, form_of(rule.kernel));
    parts_.emplace_back(&rule, state,
                        maybe_reset ? &transaction.add(reset_key(receipt.key), Form::reset) : nullptr);
  }

  [[nodiscard]] bool still_counts(std::size_t part, const Grant& grant) const {
    return parts_[part].state->present() &&
           (parts_[part].reset == nullptr || parts_[part].reset->cell.low <= grant.resets);
  }

  template <class Change>
  void change(std::size_t part, Moment at, Change change) {
    Account account(*parts_[part].rule, parts_[part].state->cell, at, &book_);
    transaction.change(*parts_[part].state, [&] { change(account); });
  }

  Transaction transaction;

 private:
  struct Part {
    const Rule* rule;
    Transaction::Item* state;
    Transaction::Item* reset;
  };

  const RuleBook& book_;
  InlineList<Part, bounds::max_limits> parts_;
};

}  // namespace

Ticket MemoryBackend::new_ticket() {
  RandomTickets& random = ThreadCache<RandomTickets>::get();
  if (random.left == 0) {
    fill_randomly(std::as_writable_bytes(std::span(random.tickets)));
    random.left = random.tickets.size();
  }
  return random.tickets[--random.left];
}

Grant* MemoryBackend::spare_grant() {
  auto& spares = SpareGrants::get();
  spares.reserve(most_spare_grants);
  if (spares.empty()) return new Grant();
  Grant* grant = spares.back().release();
  spares.pop_back();
  grant->receipts.clear();
  return grant;
}

void MemoryBackend::file_ticket(Ticket ticket, std::unique_ptr<Grant>& grant, Micros expiry) {
  Transaction transaction(table_, time_);
  Transaction::Item& item = transaction.add(ticket_key(ticket), Form::ticket);
  transaction.lock_shards();
  transaction.change(item, [&] { item.cell = pointing_to(grant.release(), expiry); });
  note_change();
}

void MemoryBackend::check_cost_names(const Grant& grant, const Costs& costs) const {
  for (const LimitCost& cost : costs) {
    const auto names_it = [&](const Receipt& receipt) {
      return book_[receipt.rule].spec.limit == cost.limit && !book_[receipt.rule].is_concurrency();
    };
    if (grant.receipts.empty() || std::ranges::any_of(grant.receipts, names_it)) continue;
    const auto rate_limits = book_.rate_limits_of(book_[grant.receipts.front().rule].spec.policy);
    if (std::ranges::count(rate_limits, cost.limit) == 0) throw_not_a_rate_limit(cost.limit, rate_limits);
  }
}

/// Caps do not apply: the cost was incurred, and the grant's own record has just been freed.
void MemoryBackend::settle(Grant& grant, const Settlement* settlement, Freed& freed) {
  if (grant.witness) std::exchange(grant.witness, nullptr)->ended(time_.now(), settlement);
  struct Difference {
    const Receipt* receipt;
    std::int64_t more;
    bool pinned;
  };
  InlineList<Difference, bounds::max_limits> differences;
  for (const Receipt& receipt : grant.receipts) {
    const std::int64_t real = real_cost(book_[receipt.rule], receipt.cost, settlement);
    if (real != receipt.cost) differences.emplace_back(&receipt, real - receipt.cost, receipt.mark == never);
  }
  if (differences.empty()) return;

  // Only with the keys locked is it certain that there has been no reset. If there has, lock their words too.
  for (bool maybe_reset = false;; maybe_reset = true) {
    Reckoning reckoning(table_, time_);
    for (const Difference& difference : differences) reckoning.add(*difference.receipt, maybe_reset);
    const Moment at = settlement == nullptr ? reckoning.transaction.lock() : reckoning.transaction.lock_shards();
    if (!maybe_reset && settlement != nullptr && resets_ != grant.resets) continue;

    for (std::size_t part = 0; part < differences.size(); ++part) {
      const Difference& difference = differences[part];
      const Receipt& receipt = *difference.receipt;
      if (difference.more > 0) {
        reckoning.change(part, at, [&](Account& account) { account.commit(difference.more); });
      } else if (difference.pinned || reckoning.still_counts(part, grant)) {
        const Refund refund{receipt.cost, -difference.more, receipt.mark};
        reckoning.change(part, at, [&](Account& account) { account.refund(refund, book_[receipt.rule]); });
        freed.push_back(receipt.key);
        // A snapshot that was saved under load may have had the key and none of its tickets.
        if (settlement != nullptr && book_[receipt.rule].is_concurrency()) {
          table_.shard_for(receipt.key).register_slots(receipt.key, receipt.rule);
        }
        if (difference.pinned) table_.shard_for(receipt.key).note_unpinned();
      }
    }
    note_change();
    return;
  }
}

void MemoryBackend::finish(Grant* grant, const Settlement* settlement, Freed& freed) {
  if (settlement != nullptr) check_cost_names(*grant, settlement->costs);
  settle(*grant, settlement, freed);
  std::unique_ptr<Grant> owned(grant);
  if (auto& spares = SpareGrants::get(); spares.size() < spares.capacity()) spares.push_back(std::move(owned));
}

bool MemoryBackend::release(Ticket ticket, const Settlement& settlement, Freed& freed) {
  std::unique_ptr<Grant> grant;
  {
    Transaction transaction(table_, time_);
    Transaction::Item& item = transaction.add(ticket_key(ticket), Form::ticket);
    if (!is_live_ticket(item, transaction.lock_shards())) return false;
    check_cost_names(*record_of<Grant>(item.cell), settlement.costs);
    transaction.change(item, [&] { grant.reset(record_of<Grant>(std::exchange(item.cell, {}))); });
    note_change();
  }
  settle(*grant, &settlement, freed);
  return true;
}

bool MemoryBackend::renew(Ticket ticket) {
  InlineList<Receipt, bounds::max_limits> slots;
  {
    Transaction transaction(table_, time_);
    const Transaction::Item& item = transaction.add(ticket_key(ticket), Form::ticket);
    if (!is_live_ticket(item, transaction.lock())) return false;
    for (const Receipt& receipt : record_of<Grant>(item.cell)->receipts) {
      if (book_[receipt.rule].is_concurrency()) slots.push_back(receipt);
    }
  }

  Reckoning reckoning(table_, time_);
  for (const Receipt& receipt : slots) reckoning.add(receipt, true);
  Transaction::Item& item = reckoning.transaction.add(ticket_key(ticket), Form::ticket);
  const Moment at = reckoning.transaction.lock_shards();
  const auto lapsed = [&](const Receipt& receipt) { return receipt.mark <= at.now; };
  if (!is_live_ticket(item, at) || std::ranges::any_of(slots, lapsed)) return false;

  Grant& grant = *record_of<Grant>(item.cell);
  std::size_t part = 0;
  for (Receipt& receipt : grant.receipts) {
    if (!book_[receipt.rule].is_concurrency()) continue;
    const Micros old_end = std::exchange(receipt.mark, std::max(receipt.mark, at.now + receipt.life));
    if (reckoning.still_counts(part, grant)) {
      reckoning.change(part, at, [&](Account& account) {
        if (account.refund({.mark = old_end}, account.rule())) account.commit(1, receipt.mark);
      });
    }
    ++part;
  }
  reckoning.transaction.change(item, [&] { item.cell.high = std::max(expiry_in(item), at.now + grant.life); });
  note_change();
  return true;
}

}  // namespace weir::detail
