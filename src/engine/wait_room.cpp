#include "engine/wait_room.hpp"

#include <algorithm>
#include <ranges>
#include <utility>

namespace weir::detail {
namespace {

constexpr int longest_walk = 64;

}  // namespace

/// Walks in from both ends, since a seat is nearly always close to one of them. One that is deep in a long line
/// gives way to everyone not seen behind it, which costs it nothing: it is called again when it is first.
std::int64_t WaitRoom::Rank::cost_before(std::uint64_t arrival) const {
  std::int64_t earlier = 0;
  std::int64_t later = 0;
  int steps = 0;
  auto back = by_arrival.rbegin();
  for (auto front = by_arrival.begin(); front != by_arrival.end() && front->first < arrival; ++front, ++back) {
    if (back->first < arrival || ++steps > longest_walk) return cost - later;
    earlier += front->second.cost;
    later += back->second.cost;
  }
  return earlier;
}

Seat* WaitRoom::Line::first() const {
  Seat* first = nullptr;
  for (const Rank& rank : by_priority) {
    if (!rank.by_arrival.empty()) first = rank.by_arrival.begin()->second.seat;
  }
  return first;
}

/// Null past a long run of kept places, behind which the line moves as they go.
Seat* WaitRoom::Line::next_for(Fingerprint key, const Seat* or_this) const {
  int steps = 0;
  for (const Rank& rank : by_priority | std::views::reverse) {
    for (const auto& [arrival, place] : rank.by_arrival) {
      if (place.seat == or_this || place.seat->lines_.back() == key) return place.seat;
      if (++steps > longest_walk) return nullptr;
    }
  }
  return nullptr;
}

void WaitRoom::Line::call_first_and_next(Fingerprint key) const {
  first()->call();
  if (Seat* next = next_for(key); next != nullptr && next != first()) next->call();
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

std::uint32_t WaitRoom::count_ahead_now(std::span<Claim> claims, Priority priority, const Seat* seat) {
  if (seat == nullptr) {
    const auto locked = make_way(claims, priority, nullptr);
    return 0;
  }
  const std::lock_guard locked(mutex_);
  count_ahead(claims, priority, seat);
  std::uint32_t firsts = 0;
  for (std::size_t index = 0; index < claims.size(); ++index) {
    const auto line = lines_.find(claims[index].key);
    if (line != lines_.end() && line->second.first() == seat) firsts |= 1U << index;
  }
  return firsts;
}

void WaitRoom::call_front(Fingerprint key, std::int64_t room) {
  constexpr int most_calls = 64;
  const auto line = lines_.find(key);
  if (line == lines_.end()) return;
  int calls = 0;
  for (const Rank& rank : line->second.by_priority | std::views::reverse) {
    for (const auto& [arrival, place] : rank.by_arrival) {
      room -= place.cost;
      if (room < 0 || ++calls > most_calls) return;
      place.seat->call();
    }
  }
}

void WaitRoom::on_empty(Fingerprint key, std::function<void()> action) {
  if (const auto line = lines_.find(key); line != lines_.end()) line->second.on_empty = std::move(action);
}

void WaitRoom::call_first_in_lines(std::span<const Fingerprint> keys) {
  const std::lock_guard locked(mutex_);
  for (const Fingerprint key : keys) {
    if (const auto line = lines_.find(key); line != lines_.end()) line->second.call_first_and_next(key);
  }
}

void WaitRoom::call_everyone() {
  const std::lock_guard locked(mutex_);
  for (const auto& [key, line] : lines_) {
    for (const Rank& rank : line.by_priority | std::views::reverse) {
      for (const auto& [arrival, place] : rank.by_arrival) place.seat->call();
    }
  }
}

void WaitRoom::unseat(Seat& seat) {
  if (const auto chair = std::exchange(seat.chair_, std::nullopt))
    chairs_.at(static_cast<std::size_t>(seat.priority_)).erase(*chair);
}

bool WaitRoom::shed_below(Priority priority) {
  for (std::size_t lower = 0; lower < static_cast<std::size_t>(priority); ++lower) {
    if (chairs_.at(lower).empty()) continue;
    Seat& latest = *chairs_.at(lower).back();
    unseat(latest);
    latest.call();
    return true;
  }
  return false;
}

/// A shed waiter counts in size() until it has left, since it may still stand in a line.
bool WaitRoom::enter(Seat& seat) {
  if (seat.arrival_ != 0) return seat.chair_.has_value();
  const std::size_t seated = chairs_[0].size() + chairs_[1].size() + chairs_[2].size();
  if (seated >= capacity_ && !seat.returning_ && !shed_below(seat.priority_)) return false;
  std::list<Seat*>& row = chairs_.at(static_cast<std::size_t>(seat.priority_));
  seat.chair_ = row.insert(seat.returning_ ? row.begin() : row.end(), &seat);
  if (line_counts_.empty()) line_counts_ = decltype(line_counts_)(group_mask_ + 1);
  seat.arrival_ = seat.returning_ ? ++returns_ : ++arrivals_;
  ++size_;
  return true;
}

WaitRoom::Position WaitRoom::stand_in_line(Seat& seat, Fingerprint key, std::int64_t cost) {
  const bool standing = std::ranges::count(seat.lines_, key) > 0;
  const bool sent_back = !standing && std::ranges::count(seat.left_, key) > 0;
  if (!sent_back && (seat.lines_.empty() || seat.lines_.back() != key)) {
    for (const Fingerprint other : seat.lines_) {
      if (other == key) continue;
      leave_line(seat, other);
      if (std::ranges::count(seat.left_, other) == 0) seat.left_.push_back(other);
    }
    seat.lines_.assign(1, key);
  }
  if (sent_back) {
    // What it does not need of the key that it keeps is for those behind it, so one of them must watch the time.
    const Fingerprint kept = seat.lines_.back();
    const Line& kept_line = lines_.at(kept);
    const bool watched = kept_line.next_for(kept) == &seat;
    seat.lines_.push_back(key);
    if (Seat* next = watched ? kept_line.next_for(kept) : nullptr) next->call();
  }

  const auto [line, opened] = lines_.try_emplace(key);
  if (opened) ++lines_near(key);
  Rank& rank = line->second.by_priority.at(static_cast<std::size_t>(seat.priority_));
  Place& place = rank.by_arrival.try_emplace(rank.by_arrival.end(), seat.arrival_, Place{&seat, 0})->second;
  rank.cost += cost - std::exchange(place.cost, cost);
  if (line->second.first() == &seat) return Position::first;
  return line->second.next_for(key) == &seat ? Position::next : Position::behind;
}

void WaitRoom::leave_line(Seat& seat, Fingerprint key) {
  const auto line = lines_.find(key);
  const bool was_first = line->second.first() == &seat;
  const bool was_in_front = line->second.next_for(key, &seat) == &seat;
  Rank& rank = line->second.by_priority.at(static_cast<std::size_t>(seat.priority_));
  rank.cost -= rank.by_arrival.extract(seat.arrival_).mapped().cost;
  if (line->second.first() == nullptr) {
    if (line->second.on_empty) line->second.on_empty();
    lines_.erase(line);
    --lines_near(key);
  } else if (was_first) {
    line->second.call_first_and_next(key);
  } else if (Seat* next = was_in_front ? line->second.next_for(key) : nullptr) {
    next->call();
  }
}

void WaitRoom::leave(Seat& seat) {
  if (seat.arrival_ == 0) return;
  for (const Fingerprint key : std::exchange(seat.lines_, {})) leave_line(seat, key);
  unseat(seat);
  seat.arrival_ = 0;
  --size_;
}

}  // namespace weir::detail
