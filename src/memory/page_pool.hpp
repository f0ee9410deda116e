#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <map>
#include <mutex>
#include <set>

#include "memory/slot.hpp"

namespace weir::detail {

struct alignas(64) Page {
  static constexpr std::size_t size = 512;
  std::array<Slot, size> slots;
};

/// Hands out pages of empty slots. Their addresses stay mapped, and stay slots, until the pool is destroyed:
/// that is what lets a reader follow a stale pointer without a lock.
class PagePool {
 public:
  PagePool() = default;
  PagePool(const PagePool&) = delete;
  PagePool& operator=(const PagePool&) = delete;
  ~PagePool();

  Page* take();
  /// The page must be empty. Once a whole chunk is unused, its memory goes back to the system.
  void give_back(Page* page);

 private:
  struct Chunk {
    std::size_t pages = 0;
    std::size_t in_use = 0;
  };

  void map_chunk();
  std::map<Page*, Chunk>::iterator chunk_of(Page* page) { return std::prev(chunks_.upper_bound(page)); }

  std::mutex mutex_;
  std::map<Page*, Chunk> chunks_;
  std::set<Page*> free_;  ///< in order, so that pages in use gather in few chunks
  std::size_t mapped_pages_ = 0;
};

}  // namespace weir::detail
