#include "engine/wait_room.hpp"

#include <algorithm>

namespace weir::detail {

/// Walks in from both ends, since a seat is nearly always close to one of them.
std::int64_t WaitRoom::Rank::cost_before(std::uint64_t arrival) const {
  std::int64_t earlier = 0;
  std::int64_t later = 0;
  auto back = by_arrival.rbegin();
  for (auto front = by_arrival.begin(); front != by_arrival.end() && front->first < arrival; ++front, ++back) {
    if (back->first < arrival) return cost - later;
    earlier += front->second->cost_;
    later += back->second->cost_;
  }
  return earlier;
}

Seat* WaitRoom::Line::first() const {
  Seat* first = nullptr;
  for (const Rank& rank : by_priority) {
    if (!rank.by_arrival.empty()) first = rank.by_arrival.begin()->second;
  }
  return first;
}

std::int64_t WaitRoom::ahead(Fingerprint key, Priority priority, std::uint64_t arrival) const {
  const auto line = lines_.find(key);
  if (line == lines_.end()) return 0;
  const auto& ranks = line->second.by_priority;
  const auto own = static_cast<std::size_t>(priority);
  std::int64_t cost = ranks.at(own).cost_before(arrival);
  for (std::size_t higher = own + 1; higher < ranks.size(); ++higher) cost += ranks[higher].cost;
  return cost;
}

std::unique_lock<std::mutex> WaitRoom::count_ahead(std::span<Claim> claims, Priority priority, const Seat* seat) {
  std::unique_lock locked(mutex_, std::defer_lock);
  if (std::ranges::none_of(claims, [&](const Claim& claim) { return may_have_line(claim.key); })) return locked;
  if (seat == nullptr) locked.lock();
  for (Claim& claim : claims)
    claim.ahead = ahead(claim.key, priority, seat == nullptr ? UINT64_MAX : seat->arrival_);
  return locked;
}

void WaitRoom::call_first_in_lines(std::span<const Fingerprint> keys) {
  const std::lock_guard locked(mutex_);
  for (const Fingerprint key : keys) {
    if (const auto line = lines_.find(key); line != lines_.end()) line->second.first()->call();
  }
}

void WaitRoom::call_all_first() {
  const std::lock_guard locked(mutex_);
  for (const auto& [key, line] : lines_) line.first()->call();
}

bool WaitRoom::enter(Seat& seat) {
  if (seat.arrival_ != 0) return true;
  if (size() >= capacity_) return false;
  if (!line_counts_) line_counts_ = std::make_unique<LineCounts>();
  seat.arrival_ = ++arrivals_;
  ++size_;
  return true;
}

bool WaitRoom::stand_in_line(Seat& seat, Fingerprint key, std::int64_t cost) {
  if (seat.in_line_ && seat.line_ == key && seat.cost_ == cost) return lines_.at(key).first() == &seat;
  leave_line(seat);
  const auto [line, opened] = lines_.try_emplace(key);
  if (opened) ++lines_near(key);
  Rank& rank = line->second.by_priority.at(static_cast<std::size_t>(seat.priority_));
  rank.by_arrival.emplace_hint(rank.by_arrival.end(), seat.arrival_, &seat);
  rank.cost += cost;
  seat.in_line_ = true;
  seat.line_ = key;
  seat.cost_ = cost;
  return line->second.first() == &seat;
}

void WaitRoom::leave_line(Seat& seat) {
  if (!seat.in_line_) return;
  seat.in_line_ = false;
  const auto line = lines_.find(seat.line_);
  const bool was_first = line->second.first() == &seat;
  Rank& rank = line->second.by_priority.at(static_cast<std::size_t>(seat.priority_));
  rank.by_arrival.erase(seat.arrival_);
  rank.cost -= seat.cost_;
  if (Seat* next = line->second.first(); next == nullptr) {
    lines_.erase(line);
    --lines_near(seat.line_);
  } else if (was_first) {
    next->call();
  }
}

void WaitRoom::leave(Seat& seat) {
  if (seat.arrival_ == 0) return;
  leave_line(seat);
  seat.arrival_ = 0;
  --size_;
}

}  // namespace weir::detail
