#pragma once

#include <algorithm>
#include <cstdint>
#include <utility>
#include <vector>

#include "redis/script/steps.hpp"

namespace weir::redis {

/// Permits that Redis has charged and nobody has used. The oldest go first.
class Stock {
 public:
  struct Lot {
    std::uint64_t id = 0;
    std::int64_t taken = 0;
    std::int64_t left = 0;
    Micros expires = 0;
    Receipt receipt{};
    Micros window = 0;  ///< see Allowance
  };

  [[nodiscard]] std::int64_t count() const { return count_; }

  void add(Lot lot) {
    std::erase_if(lots_, [](const Lot& old) { return old.left == 0; });
    count_ += lot.left;
    lots_.push_back(std::move(lot));
  }

  /// There must be enough. Gives the id of the lot that the first permit came from.
  std::uint64_t take(std::int64_t cost) {
    count_ -= cost;
    auto lot = std::ranges::find_if(lots_, [](const Lot& each) { return each.left > 0; });
    const std::uint64_t first = lot->id;
    for (; cost > 0; ++lot) {
      const std::int64_t part = std::min(cost, lot->left);
      lot->left -= part;
      cost -= part;
    }
    return first;
  }

  /// False if that lot has gone. All goes to the oldest lot that the cost came from, so that no permit's life is
  /// lengthened, and what does not fit there is lost.
  bool put_back(std::uint64_t id, std::int64_t cost) {
    const auto lot = std::ranges::find(lots_, id, &Lot::id);
    if (lot == lots_.end()) return false;
    const std::int64_t fits = std::min(cost, lot->taken - lot->left);
    lot->left += fits;
    count_ += fits;
    return true;
  }

  /// Drops the lots that have expired by `time`, and calls `unused(lot)` for each that has permits left.
  template <class Unused>
  void expire(Micros time, Unused unused) {
    for (auto lot = lots_.begin(); lot != lots_.end();) {
      if (lot->expires > time) {
        ++lot;
        continue;
      }
      count_ -= lot->left;
      if (lot->left > 0) unused(*lot);
      lot = lots_.erase(lot);
    }
  }

 private:
  std::vector<Lot> lots_;
  std::int64_t count_ = 0;
};

}  // namespace weir::redis
