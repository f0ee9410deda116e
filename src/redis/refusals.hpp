#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "engine/hasher.hpp"
#include "engine/tally.hpp"
#include "redis/script/reading.hpp"
#include "system/spin.hpp"

namespace weir::redis {

/// What `claim` meets in a key that was read so.
detail::Finding finding_in(const Reading& reading, const detail::Claim& claim, Micros max_delay, Moment at);

/// What Redis last showed of keys that refused, so that a flood of refusals barely reaches it. It has a fixed
/// size, and a new key may push an old one out. Times are this node's. Thread-safe.
class Refusals {
 public:
  static constexpr Micros life = 100'000;

  Refusals(const detail::Hasher& hasher, bool on)
      : hasher_(hasher), entries_(on ? capacity : 0), marks_(entries_.size()) {}

  [[nodiscard]] bool on() const { return !entries_.empty(); }

  /// `reading` was taken at Redis's time `at`, for a question asked at `asked`.
  void note(std::string_view key, const detail::Claim& claim, const Reading& reading, Moment at, Micros asked);
  /// Nothing unless the claim would still be refused.
  std::optional<detail::Finding> find(std::string_view key, const detail::Claim& claim, Micros max_delay,
                                      Micros now);
  void forget(std::string_view key);
  void forget_all() { ++edition_; }

 private:
  static constexpr std::size_t capacity = 16'384;

  struct Entry {
    detail::Fingerprint name;
    const detail::Rule* rule = nullptr;
    std::uint64_t edition = 0;
    std::int64_t cost = 0;
    std::int64_t ahead = 0;
    Micros asked = 0;
    Moment at;
    Reading reading;
  };
  struct Place : detail::SpinLock {
    Entry entry;
  };

  Place& place_of(detail::Fingerprint name) { return entries_[name.low % capacity]; }
  std::atomic<std::uint8_t>& mark_of(detail::Fingerprint name) { return marks_[name.low % capacity]; }

  const detail::Hasher& hasher_;
  std::atomic<std::uint64_t> edition_{0};
  std::atomic<Micros> latest_{-life};  ///< spares the lookup while nothing is being refused
  std::vector<Place> entries_;
  std::vector<std::atomic<std::uint8_t>> marks_;  ///< a byte of each name, so that a new key costs no cache miss
};

}  // namespace weir::redis
