#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "engine/backend.hpp"
#include "engine/matcher.hpp"
#include "weir/policy.hpp"

namespace weir::detail {

/// One edition of an engine's policies, which turns requests into claims. It never changes.
class PolicySet {
 public:
  /// Validates everything first, and only then makes the rules the store's own.
  PolicySet(const std::vector<Policy>& policies, Backend& backend);

  /// Fills in the order's claims, hold and id. False if the request is blocked. Throws BadRequest.
  bool resolve(const Request& request, Order& order) const;
  /// See Engine::lease_of.
  [[nodiscard]] Duration lease_of(const Request& request) const;
  /// One claim for each state that the selection touches. Throws BadRequest.
  [[nodiscard]] std::vector<Claim> select(const Selection& selection) const;

 private:
  struct Variant {
    Matcher when;
    const Rule* rule = nullptr;
  };

  struct ReadyLimit {
    std::string name;
    std::vector<std::string> per;  ///< sorted, so that reordering them keeps the counts
    IfMissing if_missing;
    Matcher when;
    const Rule* rule = nullptr;
    std::vector<Variant> overrides{};
    bool conditional = false;

    /// Null if the limit does not apply.
    [[nodiscard]] const Rule* rule_for(const Attributes& attrs) const;
  };

  struct ReadyPolicy {
    std::string name;
    std::vector<ReadyLimit> limits{};
    std::vector<Matcher> exempt{};
    std::vector<Matcher> block{};
  };

  ReadyPolicy prepare(const Policy& policy, std::vector<RuleSpec>& specs) const;
  static void check_cost_names(const ReadyPolicy& policy, const Costs& costs);
  [[noreturn]] static void throw_missing(const ReadyLimit& limit, const Attributes& attrs);

  void index_names();
  [[nodiscard]] std::size_t place_of(std::string_view name) const;
  [[nodiscard]] const ReadyPolicy& find(std::string_view name) const;
  [[noreturn]] void throw_unknown(std::string_view name) const;
  /// Nothing if an attribute is missing and the limit does not share such requests.
  [[nodiscard]] std::optional<Fingerprint> key_of(const ReadyLimit& limit, const Attributes& attrs) const;
  [[nodiscard]] std::optional<Fingerprint> joined_key_of(const ReadyLimit& limit, const Attributes& attrs) const;
  [[nodiscard]] Fingerprint id_of(const Request& request, const Order& order) const;

  const Hasher& hasher_;
  std::vector<ReadyPolicy> policies_;
  std::vector<const ReadyPolicy*> by_name_;  ///< open addressing
};

}  // namespace weir::detail
