#include "system/small_heap.hpp"

#include <array>
#include <atomic>
#include <cstdint>
#include <mutex>
#include <utility>

#include "system/mapping.hpp"
#include "system/spin.hpp"

namespace weir::detail::small_heap {
namespace {

constexpr std::size_t step = 16;
constexpr std::size_t sizes = 20;
constexpr std::size_t slab_bytes = std::size_t{256} << 10U;

#ifdef __SANITIZE_ADDRESS__
constexpr std::size_t largest = 0;  // the sanitizer must see each block
#else
constexpr std::size_t largest = step * sizes;
#endif

struct Bin;

/// Blocks of one size, after this header. Its address is a multiple of its size, so a block can find it.
struct alignas(64) Slab {
  Bin* bin = nullptr;
  Slab* previous = nullptr;
  Slab* next = nullptr;
  void* freed = nullptr;  ///< each holds the address of the next
  std::size_t carved = sizeof(Slab);
  std::size_t in_use = 0;

  [[nodiscard]] bool full(std::size_t size) const { return freed == nullptr && carved + size > slab_bytes; }
};

/// A list of slabs.
struct alignas(64) Bin : SpinLock {
  Slab* first = nullptr;

  void add(Slab* slab) {
    slab->previous = nullptr;
    slab->next = std::exchange(first, slab);
    if (slab->next != nullptr) slab->next->previous = slab;
  }
  void remove(const Slab* slab) {
    (slab->previous == nullptr ? first : slab->previous->next) = slab->next;
    if (slab->next != nullptr) slab->next->previous = slab->previous;
  }
};

/// Slabs with room, by size. Threads are spread over several sets.
constinit std::array<std::array<Bin, sizes>, 8> open_slabs;
constinit Bin unused_slabs;

std::array<Bin, sizes>& own_bins() {
  static constinit std::atomic<std::size_t> threads{0};
  static thread_local const std::size_t set = threads++ % open_slabs.size();
  return open_slabs[set];
}

std::size_t rounded(std::size_t bytes) { return (bytes + step - 1) / step * step; }
std::size_t offset_in_slab(const void* address) { return reinterpret_cast<std::uintptr_t>(address) % slab_bytes; }

Slab* take_unused() {
  const std::lock_guard lock(unused_slabs);
  Slab* slab = unused_slabs.first;
  if (slab != nullptr) unused_slabs.remove(slab);
  return slab;
}

void* map_slab() {
  char* const mapped = static_cast<char*>(map_memory(2 * slab_bytes));
  const std::size_t after = offset_in_slab(mapped);
  munmap(mapped, slab_bytes - after);
  if (after > 0) munmap(mapped + 2 * slab_bytes - after, after);
  return mapped + slab_bytes - after;
}

}  // namespace

void* allocate(std::size_t bytes) {
  if (bytes == 0 || bytes > largest) return ::operator new(bytes);
  const std::size_t size = rounded(bytes);
  Bin& bin = own_bins()[size / step - 1];
  const std::lock_guard lock(bin);
  if (bin.first == nullptr) {
    void* const unused = take_unused();
    bin.add(::new (unused != nullptr ? unused : map_slab()) Slab{.bin = &bin});
  }
  Slab& slab = *bin.first;
  void* block = slab.freed;
  if (block != nullptr) {
    slab.freed = *static_cast<void**>(block);
  } else {
    block = reinterpret_cast<char*>(&slab) + std::exchange(slab.carved, slab.carved + size);
  }
  ++slab.in_use;
  if (slab.full(size)) bin.remove(&slab);
  return block;
}

void deallocate(void* block, std::size_t bytes) noexcept {
  if (bytes == 0 || bytes > largest) return ::operator delete(block);
  auto* const slab = reinterpret_cast<Slab*>(static_cast<char*>(block) - offset_in_slab(block));
  Bin& bin = *slab->bin;
  const std::lock_guard lock(bin);
  if (slab->full(rounded(bytes))) bin.add(slab);
  *static_cast<void**>(block) = std::exchange(slab->freed, block);
  const bool only_one = bin.first == slab && slab->next == nullptr;
  if (--slab->in_use > 0 || only_one) return;
  bin.remove(slab);
  const std::lock_guard unused_lock(unused_slabs);
  unused_slabs.add(slab);
}

void lock_all() noexcept {
  for (auto& bins : open_slabs) {
    for (Bin& bin : bins) bin.lock();
  }
  unused_slabs.lock();
}

void unlock_all() noexcept {
  unused_slabs.unlock();
  for (auto& bins : open_slabs) {
    for (Bin& bin : bins) bin.unlock();
  }
}

bool trim_once() noexcept {
  Slab* slab = take_unused();
  if (slab != nullptr) munmap(slab, slab_bytes);
  return slab != nullptr;
}

}  // namespace weir::detail::small_heap
