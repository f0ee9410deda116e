#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "replay/key_tables.hpp"
#include "replay/summary.hpp"
#include "weir/policy.hpp"

namespace weir::replay {

/// Counts what each limit refuses, and whom.
class Refusals {
 public:
  explicit Refusals(const std::vector<Policy>& policies);

  /// Returns what refused it, or null.
  const LimitSummary* count(const Request& request, const Decision& decision);
  /// Fills in its refusals and limits.
  void summarise(Results& results);

 private:
  /// One way of telling a policy's requests apart.
  struct Census {
    std::vector<std::string> by;
    KeySample<std::int64_t> requests{};
    KeyHash latest = 0;  ///< the key of the last request, which is not yet counted

    void move_on_to(KeyHash key);
  };

  /// What can refuse a request: a limit, or the policy itself.
  struct Cause {
    LimitSummary summary;
    bool keyed = false;  ///< it counts by those attributes itself
    std::optional<std::size_t> census{};
    std::array<std::int64_t, static_cast<std::size_t>(Reason::cancelled) + 1> by_reason{};
    TopKeys keys{};
  };

  struct OfPolicy {
    std::vector<Census> censuses;
    std::vector<Cause> causes;  ///< the limits, and then the policy
    bool asked = false;

    void add_cause(LimitSummary summary);
    Cause& count(std::string_view limit, const Attributes& attrs);
  };

  std::vector<OfPolicy> policies_;
  std::map<std::string, std::size_t, std::less<>> places_;
  std::size_t latest_ = 0;
};

}  // namespace weir::replay
