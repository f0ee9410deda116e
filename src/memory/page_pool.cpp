#include "memory/page_pool.hpp"

#include <sys/mman.h>

#include <algorithm>
#include <new>

namespace weir::detail {
namespace {

constexpr std::size_t huge_page = std::size_t{2} << 20U;
constexpr std::size_t smallest_chunk_pages = 16;

/// `bytes` is a power of two, and the block is aligned to it.
void* map_aligned(std::size_t bytes) {
  void* const mapped = mmap(nullptr, 2 * bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (mapped == MAP_FAILED) throw std::bad_alloc();
  const std::size_t before = -reinterpret_cast<std::uintptr_t>(mapped) & (bytes - 1);
  char* const block = static_cast<char*>(mapped) + before;
  if (before > 0) munmap(mapped, before);
  munmap(block + bytes, bytes - before);
  return block;
}

}  // namespace

PagePool::~PagePool() {
  for (const auto& [first, chunk] : chunks_) munmap(first, chunk.pages * sizeof(Page));
}

void PagePool::map_chunk() {
  const std::size_t pages = std::clamp(mapped_pages_, smallest_chunk_pages, huge_page / sizeof(Page));
  const std::size_t bytes = pages * sizeof(Page);
  auto* const first = static_cast<Page*>(map_aligned(bytes));  // zeros are empty slots
  if (bytes == huge_page) madvise(first, bytes, MADV_HUGEPAGE);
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
