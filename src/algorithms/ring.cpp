#include "algorithms/ring.hpp"

#include <new>

namespace weir::detail {

void Ring::insert(std::size_t index, Entry entry) {
  push_back(entry);
  for (std::size_t at = size() - 1; at > index; --at) (*this)[at] = (*this)[at - 1];
  (*this)[index] = entry;
}

void Ring::clear() {
  ::operator delete(block_);
  block_ = nullptr;
}

void Ring::resize(std::uint32_t capacity) {
  const auto count = static_cast<std::uint32_t>(size());
  void* memory = ::operator new(sizeof(Block) + capacity * sizeof(Entry));
  const Ring resized(::new (memory) Block{0, count, capacity, block_ == nullptr ? 0 : block_->note});
  for (std::size_t index = 0; index < count; ++index) resized[index] = (*this)[index];
  clear();
  block_ = resized.block_;
}

}  // namespace weir::detail
