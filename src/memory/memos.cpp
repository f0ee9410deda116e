// The first answers to requests with an id.

#include <algorithm>

#include "memory/memory_backend.hpp"
#include "memory/transaction.hpp"

namespace weir::detail {

void MemoryBackend::write_memo(Cell& cell, const Ruling& ruling, const Rule* rule, Moment at) {
  const Memo* memo = new Memo{{},
                              rule == nullptr ? Memo::no_rule : rule->id,
                              ruling.paced,
                              ruling.remaining,
                              ruling.reset_after.count(),
                              at.now + ruling.delay.count(),
                              ruling.ticket};
  free_box(Form::memo, cell);
  cell = pointing_to(memo, at.now + Memo::life);
}

std::optional<Ruling> MemoryBackend::read_memo(Cell cell, Moment at) const {
  if (static_cast<Micros>(cell.high) <= at.now) return std::nullopt;
  const Memo& memo = *record_of<Memo>(cell);
  return Ruling{.paced = memo.paced,
                .limit = memo.rule == Memo::no_rule ? nullptr : &book_[memo.rule].info,
                .remaining = memo.remaining,
                .reset_after = Duration{memo.reset_after},
                .delay = Duration{std::max<Micros>(memo.go_at - at.now, 0)},
                .ticket = memo.ticket};
}

void MemoryBackend::remember(Fingerprint id, const Ruling& ruling, const Rule* rule) {
  Transaction transaction(table_, time_);
  Transaction::Item& item = transaction.add(id, Form::memo);
  const Moment at = transaction.lock();
  if (!item.present() && !table_.usage().has_room(1, sizeof(Memo))) return;
  transaction.change(item, [&] { write_memo(item.cell, ruling, rule, at); });
}

std::optional<Ruling> MemoryBackend::recall(Fingerprint id) {
  Transaction transaction(table_, time_);
  const Transaction::Item& item = transaction.add(id, Form::memo);
  const Moment at = transaction.lock();
  return read_memo(item.cell, at);
}

}  // namespace weir::detail
