#pragma once

#include <cstddef>
#include <span>
#include <type_traits>
#include <variant>

#include "engine/backend.hpp"
#include "engine/tally.hpp"
#include "memory/carry.hpp"
#include "memory/cell.hpp"

namespace weir::detail {

/// One key's state under one rule, while its slot is locked: runs the rule's kernel on the cell.
class Account {
 public:
  /// `book` may be null if no other rule can have written the cell.
  Account(const Rule& rule, Cell& cell, Moment at, const RuleBook* book) : rule_(&rule), cell_(&cell), at_(at) {
    const Bucket* bucket = std::get_if<Bucket>(&rule.kernel);
    if (bucket != nullptr && writer_of(cell) != rule.id && bits_of(cell) != 0) [[unlikely]]
      book_ = book;
  }

  [[nodiscard]] const Rule& rule() const { return *rule_; }

  [[nodiscard]] Verdict plan(const Ask& ask) const {
    return read([&](const auto& kernel, const auto& state) { return kernel.plan(state, at_, ask); });
  }

  [[nodiscard]] Standing standing() const {
    return read([&](const auto& kernel, const auto& state) { return kernel.standing(state, at_); });
  }

  /// The bytes that commit() would add.
  [[nodiscard]] std::size_t growth(Micros lease_end) const {
    if (const auto* log = std::get_if<SlidingLog>(&rule_->kernel)) return log->growth(ring_of(*cell_), at_);
    return rule_->is_concurrency() && lease_end != never ? Slots::growth(unpack(Slots{}, *cell_), at_) : 0;
  }

  /// Returns the mark for a later refund, which for a slot is `lease_end`.
  Micros commit(std::int64_t cost, Micros lease_end = never) {
    if (book_ != nullptr) [[unlikely]]
      take_over();
    Micros mark = lease_end;
    write([&]<class Chosen>(const Chosen& kernel, auto& state) {
      if constexpr (std::is_same_v<Chosen, Slots>) {
        Slots::take(state, at_, lease_end);
      } else {
        mark = kernel.commit(state, at_, cost);
      }
    });
    return mark;
  }

  /// For a charge that a larger limit elsewhere has admitted, and which must therefore leave no debt here.
  [[gnu::noinline]] Micros commit_copy(std::int64_t cost, Micros lease_end) {
    if (const auto* warm_up = std::get_if<WarmUp>(&rule_->kernel)) {
      WarmUp::State state = unpack(*warm_up, *cell_);
      state.next_free = std::min(state.next_free, at_.now);
      *cell_ = pack(*warm_up, state, rule_->id);
    }
    const Micros mark = commit(cost, lease_end);
    if (const auto* bucket = std::get_if<Bucket>(&rule_->kernel)) {
      const Bucket::State empty = bucket->tick_at(at_.now) + bucket->ticks(bucket->size);
      *cell_ = pack(*bucket, std::min(unpack(*bucket, *cell_), empty), rule_->id);
    }
    return mark;
  }

  /// For a slot, gives it back, and is false if it was no longer held.
  bool refund(Refund refund, const Rule& charger) {
    if (book_ != nullptr) [[unlikely]]
      take_over();
    if (const Bucket* then = std::get_if<Bucket>(&charger.kernel); then != nullptr && &charger != rule_) {
      // The rate has changed since, so only what neither rate would have refilled goes back.
      const auto& bucket = std::get<Bucket>(rule_->kernel);
      const Wide refilled =
          bucket.carried_from(*then, then->tick_at(std::max<Micros>(at_.now - refund.mark, 0)), 0);
      refund.mark = std::min(refund.mark, at_.now - bucket.time_to_drain(refilled));
    }
    bool held = true;
    write([&]<class Chosen>(const Chosen& kernel, auto& state) {
      if constexpr (std::is_same_v<Chosen, Slots>) {
        held = Slots::give_back(state, at_, refund.mark);
      } else {
        kernel.refund(state, at_, refund);
      }
    });
    return held;
  }

 private:
  template <class Reader>
  [[nodiscard]] std::invoke_result_t<Reader, Bucket, Bucket::State> read(Reader reader) const {
    if (book_ == nullptr) [[likely]] {
      return std::visit([&](const auto& kernel) { return reader(kernel, unpack(kernel, *cell_)); }, rule_->kernel);
    }
    // Under another override, a bucket has this rule's size but drains at the rate that last charged it.
    const Written written = carried_forward(*cell_, *book_, at_.now);
    Bucket mixed = written.bucket();
    mixed.size = rule_->size;
    return reader(mixed, written.state);
  }

  template <class Writer>
  void write(Writer writer) {
    const auto change = [&](const auto& kernel) {
      auto state = unpack(kernel, *cell_);
      writer(kernel, state);
      *cell_ = pack(kernel, state, rule_->id);
    };
    std::visit(change, rule_->kernel);
  }

  [[gnu::noinline]] void take_over() {
    const Written written = carried_forward(*cell_, *book_, at_.now);
    const auto& bucket = std::get<Bucket>(rule_->kernel);
    *cell_ = pack(bucket, bucket.carried_from(written.bucket(), written.state, at_.now), rule_->id);
    book_ = nullptr;
  }

  const Rule* rule_;
  Cell* cell_;
  Moment at_;
  const RuleBook* book_ = nullptr;  ///< set while the cell is a bucket in another rule's ticks
};

/// Gives one claim's verdict to the tally.
inline void weigh(const Account& account, std::size_t index, const Claim& claim, const Terms& terms, Tally& tally) {
  if (claim.cost > account.rule().size) return tally.add_never(index);
  tally.add(index, account.rule(), terms, account.plan({claim.cost, claim.ahead, terms.max_delay, terms.borrow}));
}

}  // namespace weir::detail
