#pragma once

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <utility>

#include "server/shortage.hpp"

namespace weir::server {

/// One buffer's part of the memory that all connections may fill between them.
class Allowance {
 public:
  enum class Pool : std::uint8_t {
    requests,  ///< large ones that have yet to run
    backlog    ///< input that has been read ahead, and output that the client has yet to take
  };

  static constexpr std::size_t uncounted_bytes = 16 * 1024;
  /// In each pool. It is set before any connection is made.
  static inline std::size_t shared_bytes = 256 * 1024 * 1024;

  Allowance() = default;
  explicit Allowance(Pool pool) : pool_(pool) {}
  Allowance(const Allowance&) = delete;
  Allowance& operator=(const Allowance&) = delete;
  ~Allowance() { resize(0); }

  /// False if there is no room for a buffer of this size. A large request also needs room for its answer.
  bool resize(std::size_t size) {
    const std::size_t counted = size > uncounted_bytes ? size : 0;
    if (counted != counted_) in_use(pool_) += counted - std::exchange(counted_, counted);
    return counted == 0 || !(overdrawn(pool_) || overdrawn(Pool::backlog));
  }

  /// How much to read that may have to be kept: `usual`, unless the backlog is full.
  static std::size_t worth_reading(std::size_t usual) { return overdrawn(Pool::backlog) ? scant_read : usual; }
  /// Whether refusing large requests and reading less have not been enough.
  static bool swamped() { return in_use(Pool::backlog) > 2 * shared_bytes || MemoryReserve::running_out(); }

 private:
  static constexpr std::size_t scant_read = 4 * 1024;

  static std::atomic<std::size_t>& in_use(Pool pool) {
    static constinit std::array<std::atomic<std::size_t>, 2> bytes{};
    return bytes[static_cast<std::size_t>(pool)];
  }
  static bool overdrawn(Pool pool) { return in_use(pool) > shared_bytes || MemoryReserve::running_out(); }

  Pool pool_ = Pool::requests;
  std::size_t counted_ = 0;
};

}  // namespace weir::server
