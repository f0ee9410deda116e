#pragma once

#include <sys/mman.h>

#include <cstddef>
#include <new>

namespace weir::detail {

/// Zeroed memory that costs nothing until it is touched. Free it with munmap.
inline void* map_memory(std::size_t bytes) {
  void* const mapped = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (mapped == MAP_FAILED) throw std::bad_alloc();
  // The first touch of a huge page can stall a decision for over 10 ms in a virtual machine.
  madvise(mapped, bytes, MADV_NOHUGEPAGE);
  return mapped;
}

}  // namespace weir::detail
