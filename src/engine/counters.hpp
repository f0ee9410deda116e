#pragma once

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>

namespace weir::detail {

/// Also the lane that threads share when all others are taken.
inline constexpr std::size_t counting_lanes = 33;
/// From 1, or 0 until claim_lane().
inline constinit thread_local std::size_t counting_lane = 0;
/// Gives this thread a lane until it ends.
std::size_t claim_lane();

/// Counts that many threads add to. Each has a row of its own, so adding takes no locked instruction.
template <std::size_t Size>
class Counters {
 public:
  Counters() = default;
  Counters(const Counters&) = delete;
  Counters& operator=(const Counters&) = delete;
  ~Counters() {
    for (const std::atomic<Row*>& row : rows_) delete row.load();
  }

  [[gnu::always_inline]] void add(std::size_t index, std::uint64_t amount = 1) {
    Row* row = rows_[counting_lane].load(std::memory_order_relaxed);
    if (row == nullptr) [[unlikely]]
      return add_slowly(index, amount);
    std::atomic<std::uint64_t>& cell = row->cells[index];
    cell.store(cell.load(std::memory_order_relaxed) + amount, std::memory_order_relaxed);
  }

  [[nodiscard]] std::uint64_t operator[](std::size_t index) const {
    std::uint64_t sum = shared_[index].load(std::memory_order_relaxed);
    for (const std::atomic<Row*>& row : rows_) {
      if (const Row* own = row.load()) sum += own->cells[index].load(std::memory_order_relaxed);
    }
    return sum;
  }

 private:
  using Cells = std::array<std::atomic<std::uint64_t>, Size>;
  struct alignas(64) Row {
    Cells cells{};
  };

  [[gnu::noinline]] void add_slowly(std::size_t index, std::uint64_t amount) {
    const std::size_t lane = counting_lane != 0 ? counting_lane : claim_lane();
    if (lane != counting_lanes && rows_[lane].load() == nullptr) rows_[lane] = new Row();
    (lane == counting_lanes ? shared_ : rows_[lane].load()->cells)[index] += amount;
  }

  std::array<std::atomic<Row*>, counting_lanes + 1> rows_{};  ///< the first and last stay null
  Cells shared_{};
};

}  // namespace weir::detail
