#pragma once

// What one HTTP/2 connection may cost.

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <memory>

namespace weir::server::grpc {

using Instant = std::chrono::steady_clock::time_point;

inline constexpr std::uint32_t max_streams = 1024;
inline constexpr std::uint32_t max_header_bytes = 32 * 1024;  ///< with 32 more for each header, as HTTP/2 counts

/// The memory in a connection's streams and calls. Past a little, all connections draw on one pool.
class MemoryBudget {
 public:
  static constexpr std::size_t own_bytes = 64 * 1024;
  static constexpr std::size_t most_bytes = 8 * 1024 * 1024;

  MemoryBudget() = default;
  MemoryBudget(const MemoryBudget&) = delete;
  MemoryBudget& operator=(const MemoryBudget&) = delete;
  ~MemoryBudget() { give_back(used_); }

  /// False, and nothing is taken, if there is no room.
  [[nodiscard]] bool take(std::size_t bytes);
  void give_back(std::size_t bytes);

  struct Return {
    std::size_t bytes;
    void operator()(MemoryBudget* budget) const { budget->give_back(bytes); }
  };
  /// Gives its bytes back when it is destroyed. Null if there was no room.
  using Loan = std::unique_ptr<MemoryBudget, Return>;
  [[nodiscard]] Loan borrow(std::size_t bytes) { return {take(bytes) ? this : nullptr, Return{bytes}}; }

 private:
  std::size_t used_ = 0;
};

/// Frames are paid for by calls, and a few by time. So every flood of frames that ask nothing ends the same way,
/// while a busy Envoy may cancel any number of real calls.
class FrameBudget {
 public:
  static constexpr std::int64_t most = 4096;
  static constexpr std::int64_t earned_by_call = 8;
  static constexpr std::chrono::milliseconds time_to_earn_one{10};

  void earn_until(Instant now);
  void earn_for_call();
  [[nodiscard]] bool spend() { return --left_ >= 0; }

 private:
  std::int64_t left_ = most;
  Instant earned_until_{};
};

}  // namespace weir::server::grpc
