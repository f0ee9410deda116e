#pragma once

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <vector>

namespace weir::detail {

/// A few for each core. The first is shared by the threads that find all others taken.
std::size_t counting_lanes();
/// Zero unless this thread has a lane of its own.
inline constinit thread_local std::size_t counting_lane = 0;
/// Gives this thread a lane until it ends, unless it has asked before.
void claim_lane();

/// Counts that many threads add to. Each has a row of its own, so adding takes no locked instruction.
template <std::size_t Size>
class Counters {
 public:
  [[gnu::always_inline]] void add(std::size_t index, std::uint64_t amount = 1) {
    if (counting_lane == 0) [[unlikely]]
      return add_shared(index, amount);
    std::atomic<std::uint64_t>& cell = rows_[counting_lane].cells[index];
    cell.store(cell.load(std::memory_order_relaxed) + amount, std::memory_order_relaxed);
  }

  [[nodiscard]] std::uint64_t operator[](std::size_t index) const {
    std::uint64_t sum = 0;
    for (const Row& row : rows_) sum += row.cells[index].load(std::memory_order_relaxed);
    return sum;
  }

 private:
  struct alignas(64) Row {
    std::array<std::atomic<std::uint64_t>, Size> cells{};
  };

  [[gnu::noinline]] void add_shared(std::size_t index, std::uint64_t amount) {
    rows_[0].cells[index] += amount;
    claim_lane();
  }

  std::vector<Row> rows_ = std::vector<Row>(counting_lanes());
};

}  // namespace weir::detail
