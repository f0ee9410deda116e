#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <vector>

#include "engine/backend.hpp"
#include "system/small_heap.hpp"

// What the store keeps about grants, beside the counts.

namespace weir::detail {

/// One limit's part in a grant.
struct Receipt {
  Fingerprint key;
  std::uint32_t rule = 0;
  std::int64_t cost = 0;
  Micros mark = 0;  ///< from the kernel's commit; for a slot, when its lease ends
  Micros life = 0;  ///< of a leased slot
};

/// Where a reset leaves word that the charges before it no longer count.
inline Fingerprint reset_key(Fingerprint key) {
  return key ^ Fingerprint { 0, UINT32_MAX };
}

struct Grant : small_heap::Resident {
  static std::size_t bytes_with(std::size_t receipts) { return sizeof(Grant) + receipts * sizeof(Receipt); }

  std::uint64_t resets = 0;  ///< how many resets the store had seen
  Micros life = 0;
  std::vector<Receipt, small_heap::Allocator<Receipt>> receipts;
  std::shared_ptr<Witness> witness{};  ///< not in a snapshot
};

/// The first answer to a request with an id.
struct Memo : small_heap::Resident {
  static constexpr Micros life = 60'000'000;
  static constexpr std::uint32_t no_rule = UINT32_MAX;

  std::uint32_t rule = no_rule;
  bool paced = false;
  std::int64_t remaining = 0;
  Micros reset_after = 0;
  Micros go_at = 0;
  Ticket ticket;
};

}  // namespace weir::detail
