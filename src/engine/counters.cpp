#include "engine/counters.hpp"

#include <utility>

namespace weir::detail {
namespace {

constinit std::array<std::atomic<bool>, counting_lanes> lanes_taken{};

struct LaneKeeper {
  ~LaneKeeper() { lanes_taken.at(std::exchange(counting_lane, counting_lanes)) = false; }
};

}  // namespace

std::size_t claim_lane() {
  for (counting_lane = 1; counting_lane < counting_lanes; ++counting_lane) {
    if (lanes_taken.at(counting_lane).exchange(true)) continue;
    static thread_local const LaneKeeper keeper;
    break;
  }
  return counting_lane;
}

}  // namespace weir::detail
