#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "redis/dispatch.hpp"
#include "redis/records.hpp"

namespace weir::redis {

class Node;

/// Turns a grant's charges into the steps that free its slots, settle its costs and renew its leases.
class Grants {
 public:
  using Then = std::function<void(const Finish&, Fate)>;

  explicit Grants(Node& node) : node_(node) {}

  /// Throws BadRequest.
  void check_cost_names(const Holdings& holdings, const Costs& costs) const;

  /// One for each tag that has something to do, and first, one for `first`.
  [[nodiscard]] std::vector<Finish> finishes(std::span<const Charge> charges, Tenant tenant,
                                             const Settlement* settlement, Tag first) const;
  /// Slots that could not be freed are tried again.
  void send(Finish finish, Then then);
  void send_all(std::span<Finish> finishes, const std::shared_ptr<Join>& join, const Then& then = nullptr);

  /// Sends the differences of a step that did not run again, until they do.
  void settle_later(const Finish& missed);
  void free_slots(std::span<const Charge> charges, Tenant tenant);
  /// Takes back the charges of a request that was refused in the end.
  void undo(std::span<const Charge> charges, Tenant tenant);
  /// Moves the leases to their length from `delay` on. See Renew for `insist`.
  void renew_slots(std::span<const Charge> charges, Tenant tenant, Micros delay, bool insist,
                   const std::shared_ptr<Join>& join);
  /// For a settlement of this node's own grant that Redis has missed.
  void owe_more(std::span<const Charge> charges, const Settlement& settlement, std::optional<Tag> only = {});

 private:
  Node& node_;
};

}  // namespace weir::redis
