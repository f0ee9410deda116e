#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "weir/decision.hpp"
#include "weir/policy.hpp"
#include "wire/call.hpp"

namespace weir::replay {

/// What events call their tickets. Real tickets are random, and two runs must print the same.
/// A name is forgotten some time after its ticket must have ended.
class TicketNames {
 public:
  explicit TicketNames(const std::vector<Policy>& policies);

  /// Returns the name of the ticket that `call` was granted.
  std::string add(const wire::Call& call, const Decision& grant, Time now);
  /// An empty ticket if there is none. Throws BadRequest for a serial number.
  [[nodiscard]] Ticket find(std::string_view name) const;
  void renew(std::string_view name, Time now);
  void erase(std::string_view name) { named_.erase(std::string(name)); }
  [[nodiscard]] std::size_t size() const { return named_.size(); }

 private:
  struct Named {
    Ticket ticket;
    Time since;
    Duration life;  ///< at most
  };

  static constexpr std::size_t least_swept = 1024;

  Duration longest_lease_;
  std::unordered_map<std::string, Named> named_;
  std::size_t next_sweep_ = least_swept;
  std::int64_t unnamed_ = 0;
};

}  // namespace weir::replay
