#pragma once

#include <atomic>
#include <cstddef>
#include <utility>

namespace weir::server {

/// One buffer's part of the memory that all connections may fill with large requests that have yet to run.
class Allowance {
 public:
  static constexpr std::size_t uncounted_bytes = 16 * 1024;
  static constexpr std::size_t shared_bytes = 256 * 1024 * 1024;

  Allowance() = default;
  Allowance(const Allowance&) = delete;
  Allowance& operator=(const Allowance&) = delete;
  ~Allowance() { resize(0); }

  /// False if there is no room for a buffer of this size.
  bool resize(std::size_t size) {
    static std::atomic<std::size_t> in_use{0};
    const std::size_t counted = size > uncounted_bytes ? size : 0;
    if (counted == counted_) return true;
    const std::size_t total = in_use += counted - std::exchange(counted_, counted);
    return counted == 0 || total <= shared_bytes;
  }

 private:
  std::size_t counted_ = 0;
};

}  // namespace weir::server
