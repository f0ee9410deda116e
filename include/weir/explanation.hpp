#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "weir/decision.hpp"
#include "weir/protection.hpp"

namespace weir {

/// How one limit treats a request.
struct LimitExplanation {
  enum class Use : std::uint8_t {
    applies,
    other_condition,  ///< its `when` does not hold
    other_hours,      ///< its `during` does not hold
    lacks_attribute   ///< `missing` says which
  };

  std::string name;
  Use use = Use::applies;
  std::string missing{};
  bool shadow = false;

  // If it applies:

  std::optional<std::size_t> override_index{};  ///< of the override in force
  std::string variant{};                        ///< that override's name
  std::optional<Algorithm> algorithm{};         ///< the numbers in force, with an adaptive limit's present count
  std::int64_t withheld = 0;                    ///< kept from this request for higher priorities
  std::vector<std::pair<std::string, std::string>> key{};  ///< the `per` attributes and their values
  Decision standing{};                                     ///< what a peek would say if this limit were alone
};

struct Explanation {
  bool blocked = false;
  bool exempt = false;
  std::optional<BreakerState> breaker{};
  std::vector<LimitExplanation> limits{};  ///< all of the policy's, in its order
  std::optional<Decision> verdict{};       ///< a peek's; nothing if the request lacks an attribute that it needs
};

}  // namespace weir
