#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>

namespace weir::detail {

/// What a store holds, against its caps.
class Usage {
 public:
  /// A slot with its share of the empty ones and of the directory.
  static constexpr std::size_t bytes_per_key = 46;

  Usage(std::size_t max_keys, std::size_t max_bytes) : max_keys_(max_keys), max_bytes_(max_bytes) {}

  [[nodiscard]] std::size_t keys() const { return keys_.load(std::memory_order_relaxed); }
  [[nodiscard]] std::size_t bytes() const {
    return keys() * bytes_per_key + boxed_.load(std::memory_order_relaxed);
  }

  [[nodiscard]] bool has_room(std::size_t more_keys, std::size_t more_boxed) const {
    if (more_keys == 0 && more_boxed == 0) return true;
    return (more_keys == 0 || keys() + more_keys <= max_keys_) &&
           bytes() + more_keys * bytes_per_key + more_boxed <= max_bytes_;
  }

  void add_key() { keys_.fetch_add(1, std::memory_order_relaxed); }
  void remove_key() { keys_.fetch_sub(1, std::memory_order_relaxed); }
  void resize_box(std::size_t before, std::size_t after) {
    if (after != before) boxed_.fetch_add(after - before, std::memory_order_relaxed);
  }

 private:
  std::size_t max_keys_;
  std::size_t max_bytes_;
  std::atomic<std::size_t> keys_{0};
  std::atomic<std::size_t> boxed_{0};
};

}  // namespace weir::detail
