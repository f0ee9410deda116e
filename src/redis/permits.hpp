#pragma once

#include <list>
#include <mutex>
#include <vector>

#include "redis/dispatch.hpp"
#include "redis/records.hpp"
#include "weir/permit.hpp"

namespace weir::redis {

class Node;

/// The permits that this process holds: it renews their leases, and finishes them when they end. Thread-safe.
class Permits final : public detail::Issuer {
 public:
  /// So that there is time to renew it.
  static constexpr Micros shortest_lease = 500'000;

  struct Held {
    Ticket tenant;
    Holdings holdings;
    detail::Grant* local = nullptr;
    bool blocking = false;
    bool in_redis = false;  ///< Redis may have some of its slots
    Micros renew_at = detail::never;
    Micros lapses_at = detail::never;
    std::weak_ptr<Join> renewal{};  ///< while one is on its way
    std::list<Held>::iterator self{};
  };

  explicit Permits(Node& node) : node_(node) {}
  Permits(const Permits&) = delete;
  Permits& operator=(const Permits&) = delete;
  ~Permits() = default;

  void issue_held(Permit& permit, Held held);
  /// For one whose lease only its ticket renews.
  void issue_ticket(Permit& permit, Ticket ticket, bool blocking);
  void renew_due(const std::vector<bool>& reachable);

 private:
  void take_back(detail::Holding holding, const Settlement* settlement) override;
  void finish(Held& held, const Settlement* settlement);
  void note_leased(Held& held) const;

  Node& node_;
  std::mutex mutex_;
  std::list<Held> held_;
};

}  // namespace weir::redis
