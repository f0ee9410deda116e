#include "engine/counters.hpp"

#include <algorithm>
#include <thread>
#include <utility>

namespace weir::detail {
namespace {

constexpr std::size_t most_lanes = 33;
constinit std::array<std::atomic<bool>, most_lanes> lanes_taken{};

struct LaneKeeper {
  ~LaneKeeper() { lanes_taken.at(std::exchange(counting_lane, 0)) = false; }
};

}  // namespace

std::size_t counting_lanes() {
  static const std::size_t lanes =
      std::clamp<std::size_t>(2 * std::thread::hardware_concurrency() + 1, 9, most_lanes);
  return lanes;
}

void claim_lane() {
  static constinit thread_local bool asked = false;
  if (std::exchange(asked, true)) return;
  for (std::size_t lane = 1; lane < counting_lanes(); ++lane) {
    if (lanes_taken.at(lane).exchange(true)) continue;
    static thread_local const LaneKeeper keeper;
    counting_lane = lane;
    return;
  }
}

}  // namespace weir::detail
