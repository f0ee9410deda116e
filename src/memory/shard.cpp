// Where a shard's keys live: its directory, and how pages are added and dropped.

#include "memory/shard.hpp"

#include <algorithm>
#include <array>
#include <span>
#include <stdexcept>
#include <utility>

#include "memory/cell.hpp"

namespace weir::detail {
namespace {

constexpr std::size_t fullest_page = 404;  // 79%, which leaves room for the largest transaction
constexpr std::size_t keys_per_range = 64;
constexpr std::size_t keys_per_move = 40;
constexpr unsigned deepest = 26;

Page no_page;
const std::array<Route::Directory, 2> no_directory{&no_page, &no_page};

/// Given the range of each key in a page, finds the fewest top ranges that are worth a move: the first of them, and
/// how many keys they have. That is usually one or two, so these passes without a branch are quicker than sorting.
std::pair<std::uint32_t, std::size_t> top_ranges(std::span<const std::uint32_t> ranges) {
  std::uint32_t first = UINT32_MAX;
  std::uint32_t keys = 0;
  while (keys < keys_per_move) {
    std::uint32_t next = 0;
    for (const std::uint32_t range : ranges)
      next = std::max(next, range * static_cast<std::uint32_t>(range < first));
    first = next;
    for (const std::uint32_t range : ranges) keys += static_cast<std::uint32_t>(range == first);
  }
  return {first, keys};
}

}  // namespace

void Shard::attach(Context& context, Route& route) {
  context_ = &context;
  route_ = &route;
  route.set(no_directory.data(), 1);
}

void Shard::destroy() {
  for (const Sheet& sheet : sheets_) {
    for (const Slot& slot : sheet.page->slots) free_box(slot.stamp().form(), slot.cell());
  }
}

/// A small table stays sparse, since there a short probe matters more than a few kilobytes.
std::size_t Shard::fill_limit() const { return std::min(fullest_page, 72 + 10 * sheets_.size()); }

void Shard::point(std::size_t range, std::size_t sheet) {
  sheet_of_range_[range] = static_cast<std::uint32_t>(sheet);
  directories_.back()[range].store(sheets_[sheet].page, std::memory_order_release);
}

void Shard::deepen() {
  if (depth_ == deepest) throw std::length_error("too many keys");
  std::vector<std::uint32_t> sheet_of_range(std::size_t{2} << depth_);
  std::vector<Route::Directory> directory(sheet_of_range.size());
  for (std::size_t range = 0; range < directory.size(); ++range) {
    sheet_of_range[range] = depth_ == 0 ? 0 : sheet_of_range_[range / 2];
    directory[range].store(sheets_[sheet_of_range[range]].page, std::memory_order_relaxed);
  }
  directories_.push_back(std::move(directory));
  sheet_of_range_ = std::move(sheet_of_range);
  route_->set(directories_.back().data(), ++depth_);
}

void Shard::make_room(Fingerprint key, const Timeline& time) {
  if (sheets_.empty()) sheets_.push_back({context_->pool.take()});
  if (depth_ == 0 || keys_ > keys_per_range << depth_) deepen();
  if (sheet_for(key.low).keys < fill_limit()) return;

  const bool worth_sweeping = context_->usage.bytes() >= context_->unswept_bytes;
  const Micros idle_since = time.now() - context_->grace;
  if (Sheet& sheet = sheet_for(key.low); sheet.earliest <= idle_since && worth_sweeping) {
    sweep_page(sheet, idle_since);
    if (sheet.keys + keys_per_move / 2 < fill_limit()) return;
  }
  do {
    relieve(sheet_of_range_[range_of(key.low, depth_)]);
  } while (sheet_for(key.low).keys >= fill_limit());
}

void Shard::relieve(std::size_t crowded) {
  std::array<std::uint32_t, Page::size> storage{};
  std::size_t count = 0;
  for (const Slot& slot : sheets_[crowded].page->slots) {
    storage[count] = static_cast<std::uint32_t>(range_of(slot.key_low(), depth_));
    count += slot.stamp().empty() ? 0 : 1;
  }
  const std::span ranges(storage.data(), count);
  const auto [first_range, moving] = top_ranges(ranges);
  if (3 * moving > 2 * count) return deepen();  // the ranges are too coarse to divide this page

  std::size_t target = emptiest_but(crowded);
  if (target == sheets_.size() || sheets_[target].keys + moving + keys_per_move / 2 > fill_limit()) {
    target = sheets_.size();
    sheets_.push_back({context_->pool.take()});
  }
  move_keys(crowded, target, first_range);
  for (const std::uint32_t range : ranges) {
    if (range >= first_range) point(range, target);
  }
}

/// The number of sheets if there is none.
std::size_t Shard::emptiest_but(std::size_t excluded) const {
  std::size_t emptiest = sheets_.size();
  std::size_t fewest = Page::size;
  for (std::size_t index = visited_; index < sheets_.size(); ++index) {
    if (sheets_[index].keys < fewest && index != excluded) {
      fewest = sheets_[index].keys;
      emptiest = index;
    }
  }
  return emptiest;
}

bool Shard::drop_last_page() {
  if (sheets_.size() < 2 || 4 * keys_ > (sheets_.size() - 1) * fill_limit()) return false;
  const std::size_t last = sheets_.size() - 1;
  const std::size_t target = emptiest_but(last);
  if (target == sheets_.size() || sheets_[target].keys + sheets_[last].keys > fullest_page) return false;
  move_keys(last, target, 0);
  for (std::size_t range = 0; range < sheet_of_range_.size(); ++range) {
    if (sheet_of_range_[range] == last) point(range, target);
  }
  context_->pool.give_back(sheets_[last].page);
  sheets_.pop_back();
  return true;
}

void Shard::note_expiry(Fingerprint key, Micros expiry) {
  Sheet& sheet = sheet_for(key.low);
  sheet.earliest = std::min(sheet.earliest, expiry);
  if (expiry < earliest()) earliest_.store(expiry, std::memory_order_relaxed);
}

void Shard::forget_expiries() {
  for (Sheet& sheet : sheets_) sheet.earliest = 0;
  earliest_.store(0, std::memory_order_relaxed);
}

std::size_t Shard::sweep(Micros time, std::size_t most) {
  std::size_t worked = 0;
  if (earliest() <= time) {
    for (std::size_t left = sheets_.size(); left > 0 && worked < most; --left) {
      if (++next_swept_ >= sheets_.size()) next_swept_ = 0;
      if (sheets_[next_swept_].earliest > time) continue;
      sweep_page(sheets_[next_swept_], time);
      ++worked;
    }
    Micros earliest = never;
    for (const Sheet& sheet : sheets_) earliest = std::min(earliest, sheet.earliest);
    earliest_.store(earliest, std::memory_order_relaxed);
  }
  while (worked < most && drop_last_page()) ++worked;
  return worked;
}

bool Shard::visit_next(std::vector<Entry>& entries) {
  if (visited_ >= sheets_.size()) return false;
  for (const Slot& slot : sheets_[visited_++].page->slots) {
    for (Backoff backoff;; backoff.wait()) {
      const Stamp stamp = slot.stamp();
      const Entry entry{{slot.key_low(), stamp.key_high()}, stamp.form(), slot.cell()};
      if (stamp.locked() || !slot.unchanged_since(stamp)) continue;
      if (!stamp.empty()) entries.push_back(entry);
      break;
    }
  }
  return true;
}

}  // namespace weir::detail
