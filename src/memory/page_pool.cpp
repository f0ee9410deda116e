#include "memory/page_pool.hpp"

#include <sys/mman.h>

#include <algorithm>

#include "system/mapping.hpp"

namespace weir::detail {
namespace {

constexpr std::size_t smallest_chunk_pages = 16;
constexpr std::size_t largest_chunk_pages = 64;

}  // namespace

PagePool::~PagePool() {
  for (const auto& [first, chunk] : chunks_) munmap(first, chunk.pages * sizeof(Page));
}

void PagePool::map_chunk() {
  const std::size_t pages = std::clamp(mapped_pages_, smallest_chunk_pages, largest_chunk_pages);
  auto* const first = static_cast<Page*>(map_memory(pages * sizeof(Page)));  // zeros are empty slots
  chunks_[first] = {.pages = pages};
  for (std::size_t index = 0; index < pages; ++index) free_.insert(first + index);
  mapped_pages_ += pages;
}

Page* PagePool::take() {
  const std::lock_guard lock(mutex_);
  if (free_.empty()) map_chunk();
  Page* page = free_.extract(free_.begin()).value();
  ++chunk_of(page)->second.in_use;
  return page;
}

void PagePool::give_back(Page* page) {
  const std::lock_guard lock(mutex_);
  free_.insert(page);
  auto& [first, chunk] = *chunk_of(page);
  if (--chunk.in_use == 0) madvise(first, chunk.pages * sizeof(Page), MADV_DONTNEED);
}

}  // namespace weir::detail
