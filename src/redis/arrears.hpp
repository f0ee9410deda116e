#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <mutex>
#include <vector>

#include "redis/key_names.hpp"
#include "redis/local_share.hpp"

namespace weir::redis {

/// What Redis missed while it was away, kept until it can be told. Thread-safe.
class Arrears {
 public:
  /// Of keys, and of errands. What comes after that is not kept.
  static constexpr std::size_t capacity = 100'000;

  Arrears(Client& client, LocalShare& local) : client_(client), local_(local) {}

  /// This node granted `claim` from its own share.
  void owe(const detail::Claim& claim, const KeyName& name);
  /// Sends that key's debt now, so that it comes before the next decision.
  void pay(detail::Fingerprint key);
  void forgive(detail::Fingerprint key);

  /// `errand` runs once `tag` can be reached. It must be safe to run twice.
  void retry(Tag tag, std::function<void()> errand);

  /// Sends some, and never so much that Redis could miss a deadline for it.
  void tick();

 private:
  struct Debt {
    const SharedRule* rule;
    KeyName name;
    std::int64_t cost;
  };
  struct Errand {
    Tag tag;
    std::function<void()> run;
  };
  using Debts = std::map<detail::Fingerprint, Debt>;

  void send(Debts::node_type debt);

  Client& client_;
  LocalShare& local_;
  std::atomic<bool> in_debt_{false};
  std::mutex mutex_;
  Debts debts_;
  std::vector<Errand> errands_;
};

}  // namespace weir::redis
