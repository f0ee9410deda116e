#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <mutex>
#include <utility>
#include <vector>

#include "redis/key_names.hpp"
#include "redis/local_share.hpp"

namespace weir::redis {

/// Of each kind of work in the background, so that Redis misses no deadline for it.
inline constexpr std::size_t most_in_a_tick = 500;

/// What Redis missed while it was away, kept until it can be told. Thread-safe.
class Arrears {
 public:
  /// Of keys, and of errands. What comes after that is not kept.
  static constexpr std::size_t capacity = 100'000;

  Arrears(Client& client, LocalShare& local) : client_(client), local_(local) {}

  /// This node granted `claim` from its own share.
  void owe(const detail::Claim& claim, const KeyName& name);
  /// Sends that key's debt now, so that it comes before the next decision.
  void pay(Tag tag, detail::Fingerprint key);
  void forgive(Tag tag, detail::Fingerprint key);

  /// `errand` runs once `tag` can be reached. It must be safe to run twice.
  void retry(Tag tag, std::function<void()> errand);
  void send_some(const std::vector<bool>& reachable);

  /// Redis can be reached and still does not take what it is owed, as when it is full.
  void note_failure() { failed_ = true; }
  /// Each of these is true once for all the times that it has happened.
  bool has_failed() { return failed_.exchange(false); }
  bool has_overflowed() { return overflowed_.exchange(false); }

 private:
  struct Debt {
    const SharedRule* rule;
    KeyName name;
    std::int64_t cost;
  };
  using Debts = std::map<std::pair<Tag, detail::Fingerprint>, Debt>;

  void send(Debts::node_type due);

  Client& client_;
  LocalShare& local_;
  std::atomic<bool> in_debt_{false};
  std::atomic<bool> failed_{false};
  std::atomic<bool> overflowed_{false};
  std::mutex mutex_;
  Debts debts_;
  std::multimap<Tag, std::function<void()>> errands_;
};

}  // namespace weir::redis
