#pragma once

#include <functional>
#include <list>
#include <memory>
#include <mutex>
#include <span>

#include "redis/dispatch.hpp"
#include "redis/records.hpp"
#include "weir/later.hpp"

namespace weir::redis {

class Node;

/// Finishes grants: frees their slots, settles their costs, and renews their leases. Thread-safe.
class Grants final : public detail::Issuer {
 public:
  /// A permit's lease is at least this long, so that there is time to renew it.
  static constexpr Micros shortest_permit_lease = 500'000;

  /// What a Permit holds.
  struct Held {
    Ticket tenant;
    Holdings holdings;
    detail::Grant* local = nullptr;
    bool blocking = false;
    Micros renew_at = detail::never;
    std::list<Held>::iterator self{};
  };

  explicit Grants(Node& node) : node_(node) {}
  Grants(const Grants&) = delete;
  Grants& operator=(const Grants&) = delete;
  ~Grants() = default;

  /// A ticket that Redis has no record of is kept under this name in the node's own store.
  static Ticket unfiled(Ticket ticket) { return {~ticket.low, ticket.high}; }

  /// Its slots are renewed until the permit ends.
  void issue_held(Permit& permit, Held held);
  void issue_ticket(Permit& permit, Ticket ticket, bool blocking);

  Later<bool> release(Ticket ticket, const Settlement& settlement);
  Later<bool> renew(Ticket ticket);
  /// Slots that could not be freed are tried again.
  void send(Finish finish, std::function<void(const Finish&, Fate)> then);
  /// Takes back the charges of a request that was refused in the end.
  void undo(std::span<const Charge> charges, Tenant tenant);
  /// Moves the slots' leases to their length from `delay` on.
  void extend(std::span<const Charge> charges, Tenant tenant, Micros delay) {
    send_renewals(charges, tenant, delay, false, nullptr);
  }
  /// For a ticket given without Redis: once that is back, its record and its slots go there if it is still live.
  void file_later(Ticket ticket, Holdings holdings, Filing filing);

  /// Releases or renews a ticket in this node's own store. False if it is not there.
  bool hear(const Notice& notice);
  void tick();

 private:
  using Answer = std::shared_ptr<detail::Promise>;
  using Failed = std::function<void()>;
  /// `notice`, here and below, is a Notice's text, which owns a copy of the settlement.
  using Found = std::function<void(const Holdings& holdings, const KeyName& record, const std::string& notice)>;

  void take_back(detail::Holding holding, const Settlement* settlement) override;
  void finish_held(Held& held, const Settlement* settlement);
  [[nodiscard]] Micros next_renewal(const Holdings& holdings) const;

  /// Calls `found` if the ticket's record is live and `failed` if Redis does not say. Otherwise it answers.
  void with_record(const Notice& notice, const Failed& failed, const Answer& answer, Found found);
  void start_release(const Notice& notice, const Failed& failed, const Answer& answer);
  void retry_release(const std::string& notice);
  void answer_without_redis(const std::string& notice, const Answer& answer);
  void pass_on(const std::string& notice, const Holdings& holdings, const KeyName& record,
               const std::shared_ptr<Join>& join);
  bool apply_here(const Notice& notice, Ticket ticket);

  /// See Renew for `insist`.
  void send_renewals(std::span<const Charge> charges, Tenant tenant, Micros delay, bool insist,
                     const std::shared_ptr<Join>& join);
  void check_cost_names(const Holdings& holdings, const Costs& costs) const;
  /// One for each tag that has something to do, and first, one for `first`.
  [[nodiscard]] std::vector<Finish> finishes(std::span<const Charge> charges, Tenant tenant,
                                             const Settlement* settlement, Tag first) const;
  void send_all(std::span<Finish> finishes, const std::shared_ptr<Join>& join);

  Node& node_;
  std::mutex mutex_;
  std::list<Held> held_;
};

}  // namespace weir::redis
