#pragma once

#include <cstddef>

// A heap for the small blocks that keys own. After millions of such blocks are freed, glibc's malloc merges them
// all in one later call, which was measured at over half a second. Here every call takes a bounded time.

namespace weir::detail::small_heap {

/// Larger sizes are passed on to operator new.
void* allocate(std::size_t bytes);
void deallocate(void* block, std::size_t bytes) noexcept;
/// Gives a little unused memory back to the system. False if there was none.
bool trim_once() noexcept;

/// Stops and resumes every other thread's use of the heap, so that a forked child inherits no held lock.
void lock_all() noexcept;
void unlock_all() noexcept;

/// A base for records that live here.
struct Resident {
  static void* operator new(std::size_t bytes) { return allocate(bytes); }
  static void operator delete(void* block, std::size_t bytes) { deallocate(block, bytes); }
};

template <class T>
struct Allocator {
  using value_type = T;

  Allocator() = default;
  template <class Other>
  explicit Allocator(const Allocator<Other>& /*other*/) {}
  bool operator==(const Allocator&) const = default;

  T* allocate(std::size_t count) { return static_cast<T*>(small_heap::allocate(count * sizeof(T))); }
  void deallocate(T* block, std::size_t count) { small_heap::deallocate(block, count * sizeof(T)); }
};

}  // namespace weir::detail::small_heap
