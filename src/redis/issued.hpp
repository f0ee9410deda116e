#pragma once

#include <cstddef>
#include <map>
#include <mutex>
#include <optional>
#include <set>
#include <vector>

#include "redis/records.hpp"

namespace weir::redis {

/// The live tickets that this node gave and counts in its own store, with all that Redis would have to be told of
/// them after an outage. Times are this node's. Thread-safe.
class Issued {
 public:
  struct Entry {
    Ticket ticket;
    Holdings holdings;
    Micros life = 0;
    Micros shortest_life = 0;
    Micros ends = 0;
    /// When its record ends, if it has had one. A record that is gone before then was released on another node.
    Micros filed_until = 0;
    bool in_redis = false;  ///< Redis may have its record or some of its slots
    bool behind = false;    ///< Redis lacks its record, one of its slots or its last renewal
  };

  void add(Entry entry);
  std::optional<Entry> remove(Ticket ticket);
  /// It was released without Redis, which may still have its record, or yet be given it, before `ends`.
  void note_ended_alone(Ticket ticket, Micros ends);
  [[nodiscard]] bool has_ended_alone(Ticket ticket) const;
  void note_renewed(Ticket ticket, Micros now, bool without_redis);
  /// What Redis's record says, if it is still there. Nothing if Redis is behind on the ticket.
  [[nodiscard]] std::optional<Holdings> as_filed(Ticket ticket) const;
  /// Whether it is live although Redis has no record of it.
  [[nodiscard]] bool is_only_here(Ticket ticket, Micros now) const;

  /// Some of those that are behind and whose record and slots can be reached. Each is given once, until
  /// note_filed().
  std::vector<Entry> take_due(std::size_t most, const std::vector<bool>& reachable, Micros now);
  /// False if the ticket has ended meanwhile.
  bool note_filed(Ticket ticket, bool done, Micros now);
  /// Drops some that have ended.
  void sweep(Micros now);

 private:
  static detail::Fingerprint key_of(Ticket ticket) { return {ticket.low, ticket.high}; }

  mutable std::mutex mutex_;
  std::map<detail::Fingerprint, Entry> entries_;
  std::set<detail::Fingerprint> due_;
  std::set<detail::Fingerprint> ended_alone_;
  std::multimap<Micros, detail::Fingerprint> forgotten_at_;  ///< for each of those
  detail::Fingerprint swept_to_;
  detail::Fingerprint taken_to_;
};

}  // namespace weir::redis
