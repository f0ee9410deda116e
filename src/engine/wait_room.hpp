#pragma once

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <list>
#include <map>
#include <mutex>
#include <optional>
#include <span>
#include <unordered_map>
#include <vector>

#include "engine/backend.hpp"
#include "engine/fingerprint.hpp"
#include "weir/request.hpp"

namespace weir::detail {

/// A waiter's place. It stands in the line of the limit and key which it lacks for longest, and leaves the others
/// to whoever can use them. If that sends it back to a line it has been in, others are taking each key while it
/// waits for the next, so it keeps its places until it has them all.
class Seat {
 public:
  /// One that is `returning` goes before the others of its priority, and is let into a full room.
  Seat(Priority priority, bool returning) : priority_(priority), returning_(returning) {}
  /// It may be this seat's turn. Called with the room locked.
  virtual void call() = 0;

 protected:
  ~Seat() = default;

 private:
  friend class WaitRoom;
  Priority priority_;
  bool returning_;
  std::uint64_t arrival_ = 0;       ///< zero outside the room; kept when it changes lines
  std::vector<Fingerprint> lines_;  ///< that it stands in; it is waiting for the last
  std::vector<Fingerprint> left_;
  std::optional<std::list<Seat*>::iterator> chair_;  ///< nothing once it has been shed
};

/// Keeps waiters in order. It grants nothing itself: each waiter asks the store on its own thread or executor,
/// and every request tells the store how much those ahead of it need, so that it takes only what is left over.
class WaitRoom {
 public:
  enum class Keys : bool { one, many };

  explicit WaitRoom(std::size_t capacity, Keys keys = Keys::many)
      : group_mask_(keys == Keys::one ? 0 : UINT16_MAX), capacity_(capacity) {}

  [[nodiscard]] std::size_t size() const { return size_.load(); }
  [[nodiscard]] bool empty() const { return size() == 0; }
  [[nodiscard]] bool full() const { return size() >= capacity_; }
  /// False if surely nobody waits for `key`.
  [[nodiscard]] bool may_have_line(Fingerprint key) const { return !empty() && lines_near(key).load() > 0; }

  /// Sets each claim's `ahead`. With a seat, the room is already locked. Without one, it stays locked if anyone
  /// is ahead, so that a waiter is not counted both here and in the store.
  [[nodiscard]] std::unique_lock<std::mutex> make_way(std::span<Claim> claims, Priority priority,
                                                      const Seat* seat) {
    return empty() ? std::unique_lock<std::mutex>() : count_ahead(claims, priority, seat);
  }

  void call_first(std::span<const Fingerprint> keys) {
    if (!empty()) call_first_in_lines(keys);
  }
  void call_everyone();

  /// For a store whose answer takes time, so the room is not left locked. Gives a bit for each claim in whose line
  /// the seat is the first.
  std::uint32_t count_ahead_now(std::span<Claim> claims, Priority priority, const Seat* seat);

  [[nodiscard]] std::unique_lock<std::mutex> lock() { return std::unique_lock(mutex_); }

  // With the room locked:

  /// Comes before a waiter asks the store, so that a release just after cannot miss it. In a full room it
  /// takes the place of the latest waiter of the lowest priority below its own. False if there is none, or if it
  /// has itself been shed.
  bool enter(Seat& seat);
  /// Where a seat stands. One that is `next` has nobody before it but those who wait for other keys.
  enum class Position : std::uint8_t { first, next, behind };
  Position stand_in_line(Seat& seat, Fingerprint key, std::int64_t cost);
  void leave(Seat& seat);
  /// Calls those at the front of a line whom `room` is enough for, so that they need not ask one after another.
  void call_front(Fingerprint key, std::int64_t room);
  /// Replaces what is to run, with the room locked, when that line has nobody left in it.
  void on_empty(Fingerprint key, std::function<void()> action);

 private:
  struct Place {
    Seat* seat;
    std::int64_t cost;
  };
  struct Rank {
    std::map<std::uint64_t, Place> by_arrival;
    std::int64_t cost = 0;
    [[nodiscard]] std::int64_t cost_before(std::uint64_t arrival) const;
  };
  struct Line {
    std::array<Rank, 3> by_priority;
    std::function<void()> on_empty;
    [[nodiscard]] Seat* first() const;
    /// The first that waits for `key` and does not only keep its place, or `or_this` if that comes sooner.
    [[nodiscard]] Seat* next_for(Fingerprint key, const Seat* or_this = nullptr) const;
    void call_first_and_next(Fingerprint key) const;
  };
  struct LowBits {
    std::size_t operator()(Fingerprint key) const noexcept { return key.low; }
  };

  [[nodiscard]] std::atomic<std::uint16_t>& lines_near(Fingerprint key) const {
    return line_counts_[key.high & group_mask_];
  }
  [[nodiscard]] std::int64_t ahead(Fingerprint key, Priority priority, std::uint64_t arrival) const;
  std::unique_lock<std::mutex> count_ahead(std::span<Claim> claims, Priority priority, const Seat* seat);
  void call_first_in_lines(std::span<const Fingerprint> keys);
  void leave_line(Seat& seat, Fingerprint key);
  bool shed_below(Priority priority);
  void unseat(Seat& seat);

  std::atomic<std::size_t> size_{0};
  /// For each group of keys, so that few other requests lock the room. Made before the first waiter is counted.
  mutable std::vector<std::atomic<std::uint16_t>> line_counts_;
  std::uint32_t group_mask_;
  std::size_t capacity_;
  std::mutex mutex_;
  std::uint64_t returns_ = 0;  ///< these are numbered before all arrivals
  std::uint64_t arrivals_ = std::uint64_t{1} << 62U;
  std::unordered_map<Fingerprint, Line, LowBits> lines_;
  std::array<std::list<Seat*>, 3> chairs_;  ///< by priority and arrival
};

}  // namespace weir::detail
