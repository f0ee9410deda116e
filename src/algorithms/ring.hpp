#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>

#include "weir/detail/kernel.hpp"

namespace weir::detail {

/// Timed entries in order, in one heap block that grows and shrinks. It is a bare handle, so that it can live
/// in a table's slot; whoever owns the slot calls clear().
class Ring {
 public:
  struct Entry {
    Micros time;
    std::uint64_t value;
  };

  Ring() = default;
  explicit Ring(void* block) : block_(static_cast<Block*>(block)) {}
  [[nodiscard]] void* block() const { return block_; }

  [[nodiscard]] std::size_t size() const { return block_ == nullptr ? 0 : block_->size; }
  [[nodiscard]] bool empty() const { return size() == 0; }
  [[nodiscard]] bool full() const { return block_ == nullptr || block_->size == block_->capacity; }
  Entry& operator[](std::size_t index) const { return entries()[(block_->head + index) & (block_->capacity - 1)]; }
  [[nodiscard]] Entry& back() const { return (*this)[size() - 1]; }
  /// One number for the kernel's own use, while there is a block.
  [[nodiscard]] std::uint64_t& note() const { return block_->note; }

  [[nodiscard]] std::size_t bytes() const { return block_ == nullptr ? 0 : bytes_for(block_->capacity); }
  [[nodiscard]] std::size_t bytes_to_grow() const { return bytes_for(next_capacity()) - bytes(); }

  /// The first index from `low` on at which `reached` holds, or size(). Quick when that is near `low`.
  template <class Reached>
  [[nodiscard]] std::size_t search(std::size_t low, Reached reached) const {
    if (low >= size() || reached((*this)[low])) return low;
    std::size_t high = ++low;
    for (std::size_t stride = 1; high < size() && !reached((*this)[high]); stride *= 2) {
      low = high + 1;
      high += stride;
    }
    for (high = std::min(high, size()); low < high;) {
      const std::size_t middle = (low + high) / 2;
      if (reached((*this)[middle])) {
        high = middle;
      } else {
        low = middle + 1;
      }
    }
    return low;
  }
  [[nodiscard]] std::size_t first_after(Micros time) const {
    return search(0, [time](const Entry& entry) { return entry.time > time; });
  }

  void push_back(Entry entry) {
    if (full()) resize(next_capacity());
    (*this)[block_->size++] = entry;
  }
  void insert(std::size_t index, Entry entry);
  void drop_front(std::size_t count) {
    block_->head += static_cast<std::uint32_t>(count);
    keep_first(block_->size - count);
  }
  void keep_first(std::size_t count) {
    block_->size = static_cast<std::uint32_t>(count);
    if (block_->capacity > 16 && count < block_->capacity / 8) resize(block_->capacity / 4);
  }
  void clear();

 private:
  struct alignas(16) Block {
    std::uint32_t head;
    std::uint32_t size;
    std::uint32_t capacity;  ///< a power of two
    std::uint64_t note;
  };

  static std::size_t bytes_for(std::size_t capacity) { return sizeof(Block) + capacity * sizeof(Entry); }
  [[nodiscard]] Entry* entries() const { return reinterpret_cast<Entry*>(block_ + 1); }
  [[nodiscard]] std::uint32_t next_capacity() const { return block_ == nullptr ? 2 : 2 * block_->capacity; }
  void resize(std::uint32_t capacity);

  Block* block_ = nullptr;
};

}  // namespace weir::detail
