#include "server/admin/history.hpp"

#include <algorithm>
#include <utility>

namespace weir::server::admin {
namespace {

/// A little more than is shown, since a chart's steps end on round seconds.
constexpr std::int64_t ring_seconds = History::kept_seconds + 60;

}  // namespace

void History::record(const EngineStats& stats, std::int64_t second) {
  const std::lock_guard lock(mutex_);
  if (second <= seconds_) return;
  Track& all = tracks_[""];
  for (const PolicyStats& policy : stats.policies) {
    Track& track = tracks_[policy.name];
    const Traffic now = traffic_of(policy);
    const Traffic before = std::exchange(track.total, now);
    track.gain = {now.allowed - std::min(before.allowed, now.allowed),
                  now.refused - std::min(before.refused, now.refused)};
    all.gain.allowed += track.gain.allowed;
    all.gain.refused += track.gain.refused;
  }
  for (auto& [name, track] : tracks_) advance(track, second);
  seconds_ = second;
}

void History::advance(Track& track, std::int64_t second) const {
  Traffic left = std::exchange(track.gain, {});
  if (left.allowed + left.refused > 0) {
    track.last_busy = second;
    track.ring.resize(ring_seconds);
  }
  if (second - track.last_busy > ring_seconds) track.ring = std::vector<Second>();
  if (track.ring.empty()) return;
  for (std::int64_t each = std::max(seconds_, second - ring_seconds); each < second; ++each) {
    const Second part{static_cast<std::uint32_t>(left.allowed / (second - each)),
                      static_cast<std::uint32_t>(left.refused / (second - each))};
    track.ring[each % ring_seconds] = part;
    left = {left.allowed - part.allowed, left.refused - part.refused};
  }
}

std::int64_t History::seconds() const {
  const std::lock_guard lock(mutex_);
  return seconds_;
}

Traffic History::sum(std::string_view policy, std::int64_t begin, std::int64_t end) const {
  const std::lock_guard lock(mutex_);
  Traffic sum;
  const auto found = tracks_.find(policy);
  if (found == tracks_.end() || found->second.ring.empty()) return sum;
  for (auto each = std::max<std::int64_t>({begin, seconds_ - ring_seconds, 0}); each < std::min(end, seconds_);
       ++each) {
    sum.allowed += found->second.ring[each % ring_seconds].allowed;
    sum.refused += found->second.ring[each % ring_seconds].refused;
  }
  return sum;
}

}  // namespace weir::server::admin
