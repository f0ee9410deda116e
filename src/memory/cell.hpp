#pragma once

#include <algorithm>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <type_traits>

#include "algorithms/kernels.hpp"
#include "memory/slot.hpp"

// How each kernel's state fits a cell's 128 bits. A cell of zeros is an unused state.
//
//   form              low                              high
//   bucket            state, bits 0-63                 state, bits 64-95; rule id (32)
//   fixed_window      end                              count
//   sliding_counter   expiry in ms (44), current (42) and previous (42), from bit 0 up
//   warm_up           next free (52), the grace's order (4), and the warmth in ticks (27) and microseconds (45)
//   sliding_log       ring                             expiry in seconds (32); rule id (32)
//   slots             ring                             pinned
//   ticket, memo      record                           expiry
//   pause             its limit's group                expiry
//   reset             its serial number                expiry
//
// All but the rule ids say when they expire by themselves, so that the sweeper needs no rule to tell.

namespace weir::detail {

class RuleBook;

inline Wide bits_of(Cell cell) { return static_cast<Wide>(cell.high) << 64U | cell.low; }
inline Cell cell_of(Wide bits) {
  return {static_cast<std::uint64_t>(bits), static_cast<std::uint64_t>(bits >> 64U)};
}
inline std::uint64_t field(Wide bits, unsigned from, unsigned width) {
  return static_cast<std::uint64_t>(bits >> from) & ((std::uint64_t{1} << width) - 1);
}

inline std::uint32_t writer_of(Cell cell) { return static_cast<std::uint32_t>(cell.high >> 32U); }
inline Ring ring_of(Cell cell) { return Ring(std::bit_cast<void*>(cell.low)); }
template <class Record>
Record* record_of(Cell cell) {
  return std::bit_cast<Record*>(cell.low);
}
inline Cell pointing_to(const void* block, std::int64_t high) {
  return {std::bit_cast<std::uint64_t>(block), static_cast<std::uint64_t>(high)};
}

inline Bucket::State unpack(const Bucket& /*kernel*/, Cell cell) {
  return bits_of({cell.low, cell.high & UINT32_MAX});
}
inline Cell pack(const Bucket& /*kernel*/, Bucket::State state, std::uint32_t rule) {
  return cell_of(state | static_cast<Wide>(rule) << 96U);
}

inline FixedWindow::State unpack(const FixedWindow& /*kernel*/, Cell cell) {
  return {static_cast<Micros>(cell.low), static_cast<std::int64_t>(cell.high)};
}
inline Cell pack(const FixedWindow& /*kernel*/, FixedWindow::State state, std::uint32_t /*rule*/) {
  return {static_cast<std::uint64_t>(state.end), static_cast<std::uint64_t>(state.count)};
}

inline Micros counter_expiry(Cell cell) { return static_cast<Micros>(field(cell.low, 0, 44)) * 1000; }
inline SlidingCounter::State unpack(const SlidingCounter& kernel, Cell cell) {
  return {counter_expiry(cell) - kernel.grid.period(), static_cast<std::int64_t>(field(bits_of(cell), 44, 42)),
          static_cast<std::int64_t>(field(bits_of(cell), 86, 42))};
}
inline Cell pack(const SlidingCounter& kernel, SlidingCounter::State state, std::uint32_t /*rule*/) {
  const auto expiry = static_cast<std::uint64_t>(state.end + kernel.grid.period()) / 1000;
  return cell_of(expiry | static_cast<Wide>(state.current) << 44U | static_cast<Wide>(state.previous) << 86U);
}

inline Micros warm_up_expiry(Cell cell) {
  const std::uint64_t grace = std::uint64_t{8} << 3 * field(cell.low, 52, 4);
  return static_cast<Micros>(field(cell.low, 0, 52) + grace + (cell.high >> 19U) + 1);
}
inline WarmUp::State unpack(const WarmUp& kernel, Cell cell) {
  const auto per_micro = static_cast<Micros>(kernel.ticks_per_micro());
  const std::uint64_t ticks = std::min(field(bits_of(cell), 56, WarmUp::tick_bits), kernel.ticks_per_micro() - 1);
  return {static_cast<Micros>(field(cell.low, 0, 52)),
          std::min(times(static_cast<Micros>(cell.high >> 19U), per_micro) + ticks, kernel.warm())};
}
inline Cell pack(const WarmUp& kernel, WarmUp::State state, std::uint32_t /*rule*/) {
  const auto micros = static_cast<std::uint64_t>(divide(state.warmth, kernel.ticks_per_micro()));
  const std::uint64_t ticks = state.warmth - micros * kernel.ticks_per_micro();
  return {static_cast<std::uint64_t>(state.next_free) | kernel.grace_order() << 52U | ticks << 56U,
          ticks >> 8U | micros << 19U};
}

inline SlidingLog::State unpack(const SlidingLog& /*kernel*/, Cell cell) { return ring_of(cell); }
inline Cell pack(const SlidingLog& kernel, SlidingLog::State log, std::uint32_t rule) {
  const auto seconds = static_cast<std::uint64_t>(kernel.expiry(log)) / 1'000'000;
  return pointing_to(log.block(), static_cast<std::int64_t>(seconds | std::uint64_t{rule} << 32U));
}

inline Slots::State unpack(const Slots& /*kernel*/, Cell cell) {
  return {ring_of(cell), static_cast<std::int64_t>(cell.high)};
}
inline Cell pack(const Slots& /*kernel*/, Slots::State state, std::uint32_t /*rule*/) {
  return pointing_to(state.leases.block(), state.pinned);
}

/// The first forms are in the order of Kernel's alternatives.
inline Form form_of(const Kernel& kernel) { return static_cast<Form>(kernel.index() + 1); }

template <class Chosen>
constexpr bool is_boxed_kernel = std::is_same_v<Chosen, SlidingLog> || std::is_same_v<Chosen, Slots>;

/// Whether the cell points to memory of its own, which may be followed only with its slot locked.
constexpr bool is_boxed(Form form) { return form >= Form::sliding_log && form <= Form::memo; }
std::size_t boxed_bytes(Form form, Cell cell);
void free_box(Form form, Cell cell);
/// Forgets all use but the slots that live permits hold.
void reset_cell(Form form, Cell& cell);
/// The cell as it would be if live permits held nothing.
inline Cell without_pinned(Form form, Cell cell) { return {cell.low, form == Form::slots ? 0 : cell.high}; }

/// Whether the cell names a rule that has been replaced.
bool is_outdated(Form form, Cell cell, const RuleBook& book);
/// The same state under the latest rule, so that nobody has to follow it through those reloads again.
Cell brought_up_to_date(Form form, Cell cell, const RuleBook& book);

/// From this time on, the state is as good as unused. Follows pointers.
Micros expiry_of(Form form, Cell cell, const RuleBook& book);
/// A time before which the state need not be looked at, unless it is outdated. Follows no pointers.
Micros expiry_hint(Form form, Cell cell, const RuleBook& book);

}  // namespace weir::detail
