#pragma once

#include <memory>
#include <thread>
#include <vector>

#include "redis/client/hash_tags.hpp"
#include "redis/client/router.hpp"

namespace weir::redis::transport {

/// Asks Sentinels, or a Cluster's nodes, where the primaries are: now and then, and whenever the router doubts.
class Scout {
 public:
  /// Opens `router`. Throws StoreDown.
  Scout(const Dialer& dialer, Router& router, Journal& journal, const std::vector<HashTag>& tags);
  Scout(const Scout&) = delete;
  Scout& operator=(const Scout&) = delete;
  ~Scout();

 private:
  [[nodiscard]] bool sentinel() const { return dialer_.url().deployment == Deployment::sentinel; }
  void run();
  void look_again();
  Placement survey();
  Placement ask(const Address& informant, Steady::duration timeout);
  Placement ask_sentinel(const Patience& patience);
  Placement ask_cluster(const Patience& patience);

  const Dialer& dialer_;
  Router& router_;
  Journal& journal_;
  const std::vector<HashTag>& tags_;
  std::vector<Address> informants_;  ///< the one that last answered is first
  std::unique_ptr<Connection> connection_;
  Instant trusted_until_{};
  bool in_the_dark_ = false;
  Bell stop_;
  std::thread thread_;
};

}  // namespace weir::redis::transport
