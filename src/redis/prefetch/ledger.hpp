#pragma once

#include <cstddef>
#include <cstdint>
#include <deque>
#include <utility>

#include "redis/script/steps.hpp"

namespace weir::redis {

/// The receipts of recent charges, for permits that are put back when they are in no stock.
class Ledger {
 public:
  struct Entry {
    Target target;
    Tag tag = 0;
    Receipt receipt{};
    bool single = false;  ///< the charge was for one draw
    Micros at = 0;
  };

  /// Gives the entry's id, which is never 0.
  std::uint64_t add(Entry entry) {
    if (entries_.size() == most_entries) drop_first();
    entries_.push_back(std::move(entry));
    return first_id_ + entries_.size() - 1;
  }

  /// Null if it has been dropped.
  [[nodiscard]] const Entry* find(std::uint64_t id) const {
    return id >= first_id_ && id - first_id_ < entries_.size() ? &entries_[id - first_id_] : nullptr;
  }

  void drop_old(Micros now) {
    while (!entries_.empty() && now - entries_.front().at >= life) drop_first();
  }

 private:
  static constexpr std::size_t most_entries = 1024;
  static constexpr Micros life = 2'000'000;

  void drop_first() {
    entries_.pop_front();
    ++first_id_;
  }

  std::deque<Entry> entries_;
  std::uint64_t first_id_ = 1;
};

}  // namespace weir::redis
