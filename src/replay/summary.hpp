#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <string>
#include <string_view>
#include <tuple>

#include "weir/decision.hpp"

namespace weir::replay {

struct Summary {
  std::int64_t allowed = 0;
  std::int64_t refused = 0;
  std::int64_t other = 0;    ///< operations but acquire
  std::int64_t skipped = 0;  ///< lines that were not run
  std::int64_t late = 0;     ///< of those skipped
  /// By policy, limit and reason.
  std::map<std::tuple<std::string, std::string, Reason>, std::int64_t, std::less<>> refusals;

  void count(std::string_view policy, const Decision& decision);
  [[nodiscard]] std::int64_t requests() const { return allowed + refused; }

  [[nodiscard]] std::string json() const;
  [[nodiscard]] std::string text() const;
};

}  // namespace weir::replay
