#include "algorithms/ring.hpp"

#include <new>

#include "system/small_heap.hpp"

namespace weir::detail {

void Ring::insert(std::size_t index, Entry entry) {
  push_back(entry);
  if (2 * index < size() - 1) {  // the front is nearer
    --block_->head;
    for (std::size_t at = 0; at < index; ++at) (*this)[at] = (*this)[at + 1];
  } else {
    for (std::size_t at = size() - 1; at > index; --at) (*this)[at] = (*this)[at - 1];
  }
  (*this)[index] = entry;
}

void Ring::clear() {
  if (block_ != nullptr) small_heap::deallocate(block_, bytes());
  block_ = nullptr;
}

void Ring::resize(std::uint32_t capacity) {
  const auto count = static_cast<std::uint32_t>(size());
  void* memory = small_heap::allocate(bytes_for(capacity));
  const Ring resized(::new (memory) Block{0, count, capacity, block_ == nullptr ? 0 : block_->note});
  for (std::size_t index = 0; index < count; ++index) resized[index] = (*this)[index];
  clear();
  block_ = resized.block_;
}

}  // namespace weir::detail
