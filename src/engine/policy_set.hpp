#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "engine/backend.hpp"
#include "engine/course.hpp"
#include "weir/explanation.hpp"
#include "weir/policy.hpp"

namespace weir::detail {

/// What all the editions of an engine's policies share.
struct Lineage {
  Backend& backend;
  std::function<LoadMeter()> new_meter;
  std::set<std::vector<std::string>> limit_names{};  ///< that decisions point into
};

/// One edition of an engine's policies, which turns requests into claims. It never changes.
class PolicySet : public std::enable_shared_from_this<PolicySet> {
 public:
  /// Validates everything first, and only then makes the rules the store's own. `before` may be null.
  PolicySet(const std::vector<Policy>& policies, Lineage& lineage, const PolicySet* before);

  /// Fills in the order and its course. False if it is refused without the store, as `refusal` then says. Throws
  /// BadRequest.
  bool resolve(const Request& request, Order& order, Course& course, Ruling& refusal) const;
  /// See Engine::lease_of.
  [[nodiscard]] Duration lease_of(const Request& request) const;
  /// One claim for each state that the selection touches. Throws BadRequest. A caller that means `to_stop` traffic
  /// gets none if it would meet only shadows that it has not named, so that it can try another key.
  [[nodiscard]] std::vector<Claim> select(const Selection& selection, bool to_stop = false) const;
  /// All but the standings and the verdict, with a claim for each limit that applies. Throws BadRequest.
  [[nodiscard]] Explanation explain(const Request& request, std::vector<Claim>& claims) const;
  [[nodiscard]] std::vector<PolicyStats> stats() const;

 private:
  static void check_cost_names(const ReadyPolicy& policy, const Costs& costs);

  void index_names();
  [[nodiscard]] std::size_t place_of(std::string_view name) const;
  [[nodiscard]] const ReadyPolicy& find(std::string_view name) const;
  /// The same, for other files, where it is not inlined.
  [[nodiscard]] const ReadyPolicy& named(std::string_view name) const;
  [[noreturn]] void throw_unknown(std::string_view name) const;
  [[nodiscard]] Fingerprint id_of(const Request& request, const Order& order) const;

  /// False if the limit is skipped.
  bool add_claim(const ReadyLimit& limit, const Rule& rule, std::int64_t cost, const Request& request,
                 Order& order) const;
  bool resolve_with_care(const Request& request, Order& order, Course& course, Ruling& refusal) const;

  const Hasher& hasher_;
  const Timeline& time_;
  std::vector<ReadyPolicy> policies_;
  std::vector<const ReadyPolicy*> by_name_;  ///< open addressing
};

}  // namespace weir::detail
