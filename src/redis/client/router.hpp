#pragma once

#include <atomic>
#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <vector>

#include "redis/client/lane.hpp"

namespace weir::redis::transport {

/// The primary of each tag, where that is known.
using Placement = std::vector<std::optional<Address>>;

/// Keeps the lanes, and sees each parcel to its lane and then to its fate. Thread-safe.
class Router {
 public:
  static constexpr std::size_t most_parcels = 1'000'000;

  Router(const Dialer& dialer, Workload& workload, Tag tags);
  Router(const Router&) = delete;
  Router& operator=(const Router&) = delete;
  ~Router();

  /// Connects to the first primaries. Throws StoreDown unless one of them works.
  void open(const Placement& placement);
  /// True if that brings a failover.
  bool place(const Placement& placement);
  /// On one thread at a time.
  void close();

  void send(Parcel& parcel);
  /// Acts on `departures` and empties it.
  void deliver(Departures& departures);

  [[nodiscard]] Lane* lane_of(Tag tag) const { return lanes_by_tag_[tag]; }
  [[nodiscard]] bool reachable(Tag tag) const;
  [[nodiscard]] bool all_reachable() const;
  /// Call it after anything that may change all_reachable().
  void note_reach() const {
    workload_.journal.note_reach([this] { return all_reachable(); });
  }
  /// Those that have tags.
  [[nodiscard]] std::vector<Address> primaries() const;
  [[nodiscard]] bool away(const Address& address) const;

  /// The primaries may have changed.
  void doubt() const { doubts_.ring(); }
  [[nodiscard]] const Bell& doubts() const { return doubts_; }

 private:
  struct Entry {
    std::unique_ptr<Lane> lane;
    std::optional<Address> address;  ///< none if the lane is spare
    Instant last_wanted;
  };

  void enqueue(Lane* lane, const Item& item);
  void reroute(const Detour& detour);
  void settle(Parcel& parcel, Fate fate);
  // With the mutex held.
  Lane* lane_at(const Address& address);
  void spare_unwanted_lanes();

  const Dialer& dialer_;
  Workload& workload_;
  Bell doubts_;
  std::vector<std::atomic<Lane*>> lanes_by_tag_;
  std::atomic<std::size_t> unsettled_ = 0;
  std::atomic<bool> closing_ = false;

  mutable std::mutex mutex_;
  std::vector<Entry> entries_;  ///< never shrinks, since a Batch may point to any lane
  bool closed_ = false;
};

}  // namespace weir::redis::transport
