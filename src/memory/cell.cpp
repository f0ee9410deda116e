#include "memory/cell.hpp"

#include "memory/carry.hpp"
#include "memory/records.hpp"
#include "memory/rule_book.hpp"

namespace weir::detail {

std::size_t boxed_bytes(Form form, Cell cell) {
  if (!is_boxed(form) || cell.low == 0) return 0;
  if (form == Form::memo) return sizeof(Memo);
  if (form != Form::ticket) return ring_of(cell).bytes();
  return Grant::bytes_with(record_of<Grant>(cell)->receipts.size());
}

void free_box(Form form, Cell cell) {
  if (form == Form::sliding_log || form == Form::slots) ring_of(cell).clear();
  if (form == Form::ticket) delete record_of<Grant>(cell);
  if (form == Form::memo) delete record_of<Memo>(cell);
}

void reset_cell(Form form, Cell& cell) {
  free_box(form, cell);
  cell = {0, form == Form::slots ? cell.high : 0};
}

bool is_outdated(Form form, Cell cell, const RuleBook& book) {
  const bool names_rule = form == Form::bucket ? bits_of(cell) != 0 : form == Form::sliding_log && cell.low != 0;
  return names_rule && book[writer_of(cell)].successor != nullptr;
}

Cell brought_up_to_date(Form form, Cell cell, const RuleBook& book) {
  if (!is_outdated(form, cell, book)) return cell;
  if (form == Form::bucket) {
    const Written written = carried_forward(cell, book, never);
    return pack(written.bucket(), written.state, written.rule->id);
  }
  const Rule& latest = book[writer_of(cell)].latest();
  return pack(std::get<SlidingLog>(latest.kernel), ring_of(cell), latest.id);
}

Micros expiry_hint(Form form, Cell cell, const RuleBook& book) {
  switch (form) {
    case Form::bucket: {
      if (bits_of(cell) == 0) return 0;
      const Written written = carried_forward(cell, book, never);
      return written.bucket().expiry(written.state);
    }
    case Form::fixed_window:
      return static_cast<Micros>(cell.low);
    case Form::sliding_counter:
      return counter_expiry(cell);
    case Form::warm_up:
      return warm_up_expiry(cell);
    case Form::sliding_log:
      return static_cast<Micros>(field(cell.high, 0, 32)) * 1'000'000;
    case Form::slots:
    case Form::empty:
      return 0;
    default:
      return static_cast<Micros>(cell.high);
  }
}

Micros expiry_of(Form form, Cell cell, const RuleBook& book) {
  if (form == Form::slots) return Slots::expiry(unpack(Slots{}, cell));
  if (form != Form::sliding_log || cell.low == 0) return expiry_hint(form, cell, book);
  return std::get<SlidingLog>(book[writer_of(cell)].latest().kernel).expiry(ring_of(cell));
}

}  // namespace weir::detail
