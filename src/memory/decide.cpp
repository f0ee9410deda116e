// Deciding an order: lock every key, read the time once, plan every claim, and commit if all pass.

#include <algorithm>
#include <memory>
#include <new>
#include <optional>
#include <utility>

#include "memory/account.hpp"
#include "memory/memory_backend.hpp"
#include "memory/transaction.hpp"

namespace weir::detail {

class MemoryBackend::Deliberation {
 public:
  Deliberation(MemoryBackend& store, const Order& order, bool record, Judgement& judgement,
               Transcript* transcript = nullptr)
      : store_(store),
        order_(order),
        terms_(order.terms),
        record_(record),
        judgement_(judgement),
        tally_(judgement, order.enforced()),
        transcript_(transcript) {}

  /// False if there is no room, and then nothing has changed.
  [[gnu::flatten]] bool run() {
    bool had_room = false;
    try {
      had_room = transact();
      if (ticket_grant_) store_.file_ticket(judgement_.ruling.ticket, ticket_grant_, ticket_expiry_);
    } catch (const std::bad_alloc&) {
      cancel_grant();
      throw;
    }
    store_.table_.tidy(at_.now);
    return had_room;
  }

 private:
  using Accounts = InlineList<Account, bounds::max_limits>;

  /// Nobody will hold it, so its slots would never come back.
  [[gnu::noinline, gnu::cold]] void cancel_grant() {
    Grant* grant = ticket_grant_ ? ticket_grant_.release() : std::exchange(judgement_.grant, nullptr);
    judgement_.start_over();
    if (grant == nullptr) return;
    Settlement unused;
    unused.cost = 0;
    unused.outcome = Outcome::ignored;
    Freed freed;
    store_.finish(grant, &unused, freed);
  }

  bool transact() {
    const std::size_t count = order_.claims.size();
    InlineList<Micros, bounds::max_limits> pauses;
    Transaction transaction(store_.table_, store_.time_);
    for (const Claim& claim : order_.claims) {
      pauses.push_back(store_.may_be_paused(*claim.rule) ? store_.paused_until(claim) : 0);
      transaction.add(claim.key, form_of(claim.rule->kernel));
    }
    Transaction::Item* memo = order_.id ? &transaction.add(*order_.id, Form::memo) : nullptr;
    at_ = transaction.lock();
    if (const auto first_answer = memo == nullptr ? std::nullopt : store_.read_memo(memo->cell, at_)) {
      judgement_.ruling = *first_answer;
      return true;
    }

    Accounts accounts;
    for (std::size_t index = 0; index < count; ++index) {
      const Claim& claim = order_.claims[index];
      const Account& account =
          accounts.emplace_back(claim.rule->latest(), transaction[index].cell, at_, &store_.book_);
      if (terms_.action == Action::charge) continue;
      if (transcript_ != nullptr) [[unlikely]] {
        note_delay(account, index);
        continue;
      }
      if (pauses[index] > at_.now) tally_.add_pause(index, pauses[index] - at_.now);
      weigh(account, index, claim, terms_, tally_);
    }
    if (!tally_.passed()) {
      const Account& deciding = accounts[judgement_.deciding];
      tally_.report(deciding.rule(), deciding.standing());
      tally_.close();
      return true;
    }

    const std::optional<Holder> holder = holder_of_grant(accounts);
    if (!has_room(transaction, accounts, holder, memo)) return false;
    if (terms_.action != Action::peek) commit(transaction, accounts, holder);
    report_grant(accounts);
    if (memo != nullptr && terms_.action != Action::peek) {
      const Rule* rule = judgement_.ruling.limit == nullptr ? nullptr : &accounts[judgement_.deciding].rule();
      transaction.change(*memo, [&] { write_memo(memo->cell, judgement_.ruling, rule, at_); });
    }
    return true;
  }

  void report_grant(const Accounts& accounts) {
    for (std::size_t index = 0; index < accounts.size(); ++index) {
      const Standing standing = accounts[index].standing();
      tally_.allow(index, accounts[index].rule(), standing);
      if (transcript_ != nullptr) [[unlikely]]
        transcript_->standings.push_back(standing);
    }
    tally_.close();
  }

  [[nodiscard]] bool is_copy(std::size_t claim) const {
    return transcript_ != nullptr && (transcript_->copies >> claim & 1U) != 0;
  }

  [[gnu::noinline]] void note_delay(const Account& account, std::size_t claim) {
    if (!account.rule().is_leaky() || is_copy(claim) || claim >= order_.enforced()) return;
    transcript_->delay = std::max(transcript_->delay, account.plan({.cost = 0, .max_delay = never}).delay);
  }

  [[nodiscard]] Micros delay() const { return transcript_ != nullptr ? transcript_->delay : tally_.delay(); }

  /// Nobody, if there will be nothing to finish.
  [[nodiscard]] std::optional<Holder> holder_of_grant(const Accounts& accounts) const {
    if (transcript_ != nullptr) return transcript_->holder;
    if (!record_ || terms_.action == Action::charge) return std::nullopt;
    const auto takes_slot = [](const Account& account) { return account.rule().is_concurrency(); };
    if (terms_.hold > 0 || order_.witness || std::ranges::any_of(accounts, takes_slot)) return terms_.holder;
    return terms_.cancellable && tally_.delay() > 0 && !order_.id ? std::optional(Holder::permit) : std::nullopt;
  }

  [[nodiscard]] Micros life_of(const Rule& rule) const { return terms_.hold > 0 ? terms_.hold : rule.lease; }

  /// A lease starts when the caller may go, which a leaky bucket can put off.
  [[nodiscard]] Micros lease_end(const Rule& rule) const {
    return terms_.holder == Holder::permit ? never : at_.now + delay() + life_of(rule);
  }

  bool has_room(Transaction& transaction, const Accounts& accounts, std::optional<Holder> holder,
                const Transaction::Item* memo) {
    std::size_t keys = 0;
    std::size_t bytes = 0;
    for (std::size_t index = 0; index < accounts.size(); ++index) {
      keys += transaction[index].present() ? 0 : 1;
      if (holder && transaction[index].form == Form::slots && !transaction[index].present()) {
        bytes += Shard::bytes_to_register;
      }
      if (is_boxed(transaction[index].form)) bytes += accounts[index].growth(lease_end(accounts[index].rule()));
    }
    if (holder == Holder::ticket) {
      ++keys;
      bytes += Grant::bytes_with(accounts.size());
    }
    if (memo != nullptr && !memo->present()) {
      ++keys;
      bytes += sizeof(Memo);
    }
    return store_.table_.usage().has_room(keys, bytes);
  }

  void commit(Transaction& transaction, Accounts& accounts, std::optional<Holder> holder) {
    Grant* grant = holder ? open_grant(*holder) : nullptr;
    for (std::size_t index = 0; index < accounts.size(); ++index) {
      const Claim& claim = order_.claims[index];
      const Rule& rule = accounts[index].rule();
      Micros mark = 0;
      transaction.change(transaction[index], [&] {
        mark = is_copy(index) ? accounts[index].commit_copy(claim.cost, lease_end(rule))
                              : accounts[index].commit(claim.cost, lease_end(rule));
      });
      if (grant == nullptr) continue;
      grant->receipts.push_back({claim.key, rule.id, claim.cost, mark, life_of(rule)});
      if (!rule.is_concurrency()) continue;
      grant->life = std::max(grant->life, life_of(rule));
      if (!transaction[index].present()) store_.table_.shard_for(claim.key).register_slots(claim.key, rule.id);
    }
    if (grant != nullptr && order_.witness) [[unlikely]] {
      grant->witness = order_.witness;
      grant->witness->granted(at_.now + delay());
      if (grant->life == 0) grant->life = default_lease;
    }
    if (ticket_grant_) ticket_expiry_ = at_.now + delay() + grant->life;
    store_.note_change();
  }

  Grant* open_grant(Holder holder) {
    Grant* grant = nullptr;
    if (holder == Holder::permit) {
      grant = judgement_.grant = spare_grant();
    } else {
      judgement_.ruling.ticket = transcript_ != nullptr ? transcript_->ticket : new_ticket();
      ticket_grant_ = std::make_unique<Grant>();
      grant = ticket_grant_.get();
    }
    if (!store_.granted_.load(std::memory_order_relaxed)) store_.granted_ = true;
    grant->receipts.reserve(order_.claims.size());
    grant->resets = store_.resets_.load(std::memory_order_relaxed);
    grant->life = transcript_ != nullptr ? transcript_->life : terms_.hold;
    return grant;
  }

  MemoryBackend& store_;
  const Order& order_;
  const Terms& terms_;
  bool record_;
  Judgement& judgement_;
  Tally tally_;
  Transcript* transcript_;
  Moment at_;
  std::unique_ptr<Grant> ticket_grant_;
  Micros ticket_expiry_ = 0;
};

void MemoryBackend::decide(const Order& order, Judgement& judgement) {
  if (decide_quickly(order, judgement)) [[likely]]
    return;
  judgement.start_over();
  decide_with_room(order, true, judgement);
}

void MemoryBackend::decide_with_room(const Order& order, bool record, Judgement& judgement) {
  if (table_.with_room(time_, [&] { return Deliberation(*this, order, record, judgement).run(); })) return;
  if (order.terms.action == Action::charge) throw_full();
  if (order.terms.action == Action::acquire) ++refused_full_;
  judgement.ruling.reason = Reason::overload;
}

bool MemoryBackend::record(const Order& order, Transcript& transcript) {
  Ruling ruling;
  Judgement judgement{ruling};
  const auto attempt = [&] { return Deliberation(*this, order, true, judgement, &transcript).run(); };
  const bool had_room = table_.with_room(time_, attempt);
  transcript.grant = judgement.grant;
  if (!had_room) ++refused_full_;
  return had_room;
}

Finding MemoryBackend::examine(const Claim& claim, const Terms& terms) {
  const Micros paused_to = may_be_paused(*claim.rule) ? paused_until(claim) : 0;
  Transaction transaction(table_, time_);
  Transaction::Item& item = transaction.add(claim.key, form_of(claim.rule->kernel));
  const Moment at = transaction.lock();
  const Account account(claim.rule->latest(), item.cell, at, &book_);
  const bool fits = claim.cost <= account.rule().size;
  return {!fits, std::max<Micros>(paused_to - at.now, 0),
          fits ? account.plan({claim.cost, claim.ahead, terms.max_delay}) : Verdict{}, account.standing()};
}

}  // namespace weir::detail
