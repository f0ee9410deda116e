// How a shard fills and empties slots while readers without a lock are probing them.

#include <algorithm>
#include <array>
#include <span>

#include "memory/cell.hpp"
#include "memory/shard.hpp"

namespace weir::detail {
namespace {

/// Calls `action` with the place of each full slot that is `wanted`, backwards from a gap. Removing a key then
/// moves only keys already seen, and as few as can be. The places are listed first, which takes no branch to guess.
template <class Wanted, class Action>
void for_each_key_backwards(Page& page, Wanted wanted, Action action) {
  std::size_t gap = 0;
  while (!page.slots[gap].stamp().empty()) ++gap;
  std::array<std::uint16_t, Page::size> places{};
  std::size_t count = 0;
  for (std::size_t step = Page::size - 1; step > 0; --step) {
    const std::size_t place = (gap + step) % Page::size;
    places[count] = static_cast<std::uint16_t>(place);
    count += static_cast<std::size_t>(!page.slots[place].stamp().empty()) &
             static_cast<std::size_t>(wanted(page.slots[place]));
  }
  for (const std::size_t place : std::span(places).first(count)) action(place);
}

}  // namespace

void Shard::place(Sheet& sheet, const Entry& entry) {
  std::size_t place = home_of(entry.key.low);
  while (!sheet.page->slots[place].stamp().empty()) place = after(place);
  Slot& slot = sheet.page->slots[place];
  // Memory that the system took back has lost its versions, so a fresh slot must not start at a fixed one.
  constexpr std::uint32_t scatter = 0x9E3779B1U << Stamp::version_shift;
  const Stamp stamp = slot.stamp().bits != 0 ? slot.stamp() : Stamp{std::uint32_t{++placements_ * scatter}};
  slot.write_key(entry.key.low);
  slot.write_and_unlock(stamp.holding(entry.key.high, entry.form), entry.cell);
  ++sheet.keys;
}

void Shard::insert(const Entry& entry, Micros expiry) {
  place(sheet_for(entry.key.low), entry);
  note_expiry(entry.key, expiry);
  ++keys_;
  context_->usage.add_key();
}

/// Empties a locked slot, and shifts later keys back so that no probe stops short of them.
void Shard::vacate(Sheet& sheet, std::size_t place, Stamp stamp) {
  auto& slots = sheet.page->slots;
  for (std::size_t next = after(place); !slots[next].stamp().empty(); next = after(next)) {
    const std::uint64_t low = slots[next].key_low();
    if ((next - home_of(low)) % Page::size < (next - place) % Page::size) continue;
    const Stamp moved = slots[next].lock();
    slots[place].write_key(low);
    slots[place].write_and_unlock(stamp.holding(moved.key_high(), moved.form()), slots[next].cell());
    place = next;
    stamp = moved;
  }
  slots[place].unlock(stamp.holding(0, Form::empty).next());
  --sheet.keys;
}

void Shard::move_keys(std::size_t from, std::size_t to, std::size_t first_range) {
  Sheet& source = sheets_[from];
  sheets_[to].earliest = std::min(sheets_[to].earliest, source.earliest);
  const auto moves = [&](const Slot& slot) { return range_of(slot.key_low(), depth_) >= first_range; };
  for_each_key_backwards(*source.page, moves, [&](std::size_t at) {
    Slot& slot = source.page->slots[at];
    const Stamp stamp = slot.lock();
    place(sheets_[to], {{slot.key_low(), stamp.key_high()}, stamp.form(), slot.cell()});
    vacate(source, at, stamp);
  });
}

/// Removes the key if it had expired by `time`. Returns when to look at it again.
Micros Shard::reap(Sheet& sheet, std::size_t place, Micros time) {
  Slot& slot = sheet.page->slots[place];
  const Stamp seen = slot.stamp();
  const Cell glimpse = slot.cell();
  const RuleBook& book = context_->book;
  if (Found{&slot, seen}.settled() && !is_outdated(seen.form(), glimpse, book)) {
    if (const Micros hint = expiry_hint(seen.form(), glimpse, book); hint > time) return hint;
  }

  const Stamp stamp = slot.lock();
  const Cell cell = brought_up_to_date(stamp.form(), slot.cell(), book);
  if (const Micros expiry = expiry_of(stamp.form(), cell, book); expiry > time) {
    slot.write_and_unlock(stamp, cell);
    return expiry;
  }
  if (stamp.form() == Form::slots) unregister_slots({slot.key_low(), stamp.key_high()});
  vacate(sheet, place, stamp);
  --keys_;
  context_->usage.remove_key();
  context_->usage.resize_box(boxed_bytes(stamp.form(), cell), 0);
  free_box(stamp.form(), cell);
  return never;
}

void Shard::sweep_page(Sheet& sheet, Micros time) {
  Micros earliest = never;
  const auto all = [](const Slot& /*slot*/) { return true; };
  for_each_key_backwards(*sheet.page, all,
                         [&](std::size_t at) { earliest = std::min(earliest, reap(sheet, at, time)); });
  sheet.earliest = earliest;
}

void Shard::erase_if_expired(Fingerprint key, Micros now) {
  Sheet& sheet = sheet_for(key.low);
  if (const Slot* slot = find_in(*sheet.page, key).slot) {
    note_expiry(key, reap(sheet, static_cast<std::size_t>(slot - sheet.page->slots.data()), now));
  }
}

}  // namespace weir::detail
