#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <map>
#include <mutex>
#include <vector>

#include "memory/page_pool.hpp"
#include "memory/route.hpp"
#include "memory/slot_register.hpp"
#include "memory/usage.hpp"
#include "system/spin.hpp"
#include "system/timeline.hpp"

namespace weir::detail {

class RuleBook;

/// A busy key is often unused for a moment, and removing it then would only mean adding it again. So unless the
/// store is at its cap, a key stays this long after it has expired.
inline constexpr Micros idle_grace = 2'000'000;

/// A sixteenth of the table: adds, moves and removes keys, always under its lock.
///
/// Each page is a small linear-probing table that serves some ranges of keys. A page that fills hands a few of
/// its ranges to another, so growth moves dozens of keys at a time and every page stays nearly full.
///
/// Whoever holds this lock may wait for a slot. Whoever does not must never wait while holding one.
class alignas(64) Shard : public SpinLock {
 public:
  struct Context {
    PagePool& pool;
    Usage& usage;
    const RuleBook& book;
    Micros grace = idle_grace;
    std::size_t unswept_bytes = 0;  ///< while the table holds less, a full page is not swept
  };

  void attach(Context& context, Route& route);
  /// Frees what the cells point to.
  void destroy();

  /// Afterwards the key's page can take a whole transaction's keys. No slot may be locked.
  void make_room(Fingerprint key, const Timeline& time);
  void insert(const Entry& entry, Micros expiry);
  /// No slot may be locked.
  void erase_if_expired(Fingerprint key, Micros now);
  void note_expiry(Fingerprint key, Micros expiry);
  void forget_expiries();

  /// A permit gave back its slot, so a key that was never to expire may have. Needs no lock.
  void note_unpinned() {
    if (!unpinned_.load()) unpinned_.store(true);
  }
  /// Takes the lock if it has to, so that the next sweeps look for such keys.
  void heed_unpinned() {
    if (!unpinned_.load() || !unpinned_.exchange(false)) return;
    const std::lock_guard locked(*this);
    forget_expiries();
  }
  [[nodiscard]] std::size_t pages() const { return sheets_.size(); }

  /// No key expires before this. Needs no lock.
  [[nodiscard]] Micros earliest() const { return earliest_.load(std::memory_order_relaxed); }
  /// Removes what had expired by `time` from at most `most` pages, and gives up a page if there are too many.
  /// Returns how many pages it worked on.
  std::size_t sweep(Micros time, std::size_t most);

  /// Appends the next page's entries. Keys that are there from the first call to the last are seen at least
  /// once. A boxed cell must not be followed. False when there are no more.
  bool visit_next(std::vector<Entry>& entries);
  void end_visit() { visited_ = 0; }

  // In census.cpp.
  static constexpr std::size_t bytes_to_register = 64;
  /// The key holds slots of that rule, and must be in the table by the time that the lock is given up.
  void register_slots(Fingerprint key, std::uint32_t rule);
  /// Takes the lock itself, for a few keys at a time.
  void count_slots(const Timeline& time, std::map<std::uint32_t, std::int64_t>& by_rule);

 private:
  struct Sheet {
    Page* page = nullptr;
    std::size_t keys = 0;
    Micros earliest = never;
  };

  [[nodiscard]] std::size_t fill_limit() const;
  Sheet& sheet_for(std::uint64_t low) { return sheets_[sheet_of_range_[range_of(low, depth_)]]; }
  void point(std::size_t range, std::size_t sheet);
  void deepen();
  void relieve(std::size_t crowded);
  [[nodiscard]] std::size_t emptiest_but(std::size_t excluded) const;
  void move_keys(std::size_t from, std::size_t to, std::size_t first_range);
  bool drop_last_page();

  void place(Sheet& sheet, const Entry& entry);
  void sweep_page(Sheet& sheet, Micros time);
  Micros reap(Sheet& sheet, std::size_t place, Micros time);
  static void vacate(Sheet& sheet, std::size_t place, Stamp stamp);
  void unregister_slots(Fingerprint key);

  Context* context_ = nullptr;
  Route* route_ = nullptr;
  std::atomic<Micros> earliest_{never};
  std::atomic<bool> unpinned_{false};
  std::size_t keys_ = 0;
  unsigned depth_ = 0;
  std::uint32_t placements_ = 0;
  std::size_t next_swept_ = 0;
  std::size_t visited_ = 0;  ///< keys never move into the pages below this
  std::vector<Sheet> sheets_;
  SlotRegister slot_keys_;
  std::vector<std::uint32_t> sheet_of_range_;
  std::vector<std::vector<Route::Directory>> directories_;  ///< outgrown ones stay, since a reader may be in one
};

}  // namespace weir::detail
