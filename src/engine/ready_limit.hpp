#pragma once

#include <array>
#include <atomic>
#include <chrono>
#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "engine/backend.hpp"
#include "engine/counters.hpp"
#include "engine/feedback.hpp"
#include "engine/hasher.hpp"
#include "engine/matcher.hpp"
#include "engine/request_checks.hpp"
#include "weir/explanation.hpp"
#include "weir/policy.hpp"

namespace weir::detail {

inline constexpr std::size_t reason_count = static_cast<std::size_t>(Reason::cancelled) + 1;

/// A reserve gives each lower priority a smaller limit on the same counts.
using RulesByPriority = std::array<const Rule*, 3>;

inline const Rule& rule_for(const RulesByPriority& rules, Priority priority) {
  return *rules.at(static_cast<std::size_t>(priority));
}

inline Claim claim_on(const Rule& rule, Fingerprint key, std::int64_t cost) {
  return {&rule, key ^ rule.state_salt, rule.is_concurrency() ? 1 : cost, 0};
}

/// A limit's own numbers, or one of its overrides.
struct Variant {
  [[nodiscard]] const Rule& whole() const { return *rules.back(); }

  std::optional<Schedule> during{};
  std::int64_t sample_from = 0;  ///< in millionths of the keys
  std::int64_t sample_to = Portion::whole;
  std::string name{};
  RulesByPriority rules{};
  std::shared_ptr<Counters<2>> counts{};  ///< allowed and refused; null unless the limit has named overrides
};

/// The rules for each count that an adaptive limit has had. Thread-safe.
class Ladder {
 public:
  Ladder(Backend& backend, RuleSpec written, Reserve reserve)
      : backend_(backend), written_(std::move(written)), reserve_(reserve) {}
  const RulesByPriority& at(std::int64_t count);

 private:
  using Rungs = std::map<std::int64_t, RulesByPriority>;

  Backend& backend_;
  RuleSpec written_;
  Reserve reserve_;
  std::mutex mutex_;
  Rungs rungs_;
  std::atomic<const Rungs::value_type*> latest_{nullptr};
};

/// A limit, ready to say which numbers a request meets and on which key.
struct ReadyLimit {
  /// Adds its specs, whose rules take_rules() then expects in the same order.
  ReadyLimit(const Policy& policy, const Limit& limit, const Hasher& hasher, std::vector<RuleSpec>& specs);
  void take_rules(const Rule* const*& next);
  /// Takes over the counts and the adaptive state of its namesake in the rules before, if there was one.
  void carry_on(const Limit& limit, const ReadyLimit* before, Backend& backend,
                const std::function<LoadMeter()>& new_meter);

  [[nodiscard]] LimitExplanation::Use use_for(const Attributes& attrs, Moment at) const;
  /// Of the first override that holds, or else of the limit's own numbers, which come last.
  [[nodiscard]] std::size_t variant_for(const Attributes& attrs, Moment at) const;
  [[nodiscard]] const RulesByPriority& rules_of(std::size_t variant, Micros now) const {
    return governor ? ladder->at(governor->count(now)) : variants[variant].rules;
  }
  /// For how long its schedules stay as they are. It must be `scheduled`.
  [[nodiscard]] Micros steady_for(Moment at) const;

  /// Nothing if an attribute is missing and the limit does not share such requests.
  [[nodiscard, gnu::always_inline]] std::optional<Fingerprint> key_of(const Attributes& attrs,
                                                                      const Hasher& hasher) const {
    if (per.empty()) return Fingerprint{};
    const Attribute* only = per.size() == 1 ? find_attribute(attrs, per.front()) : nullptr;
    return only != nullptr ? hasher(only->value) : joined_key_of(attrs, hasher);
  }
  [[nodiscard]] const std::string& missing_from(const Attributes& attrs) const;
  [[noreturn]] void throw_missing(const Attributes& attrs) const;

  const Rule* rule = nullptr;                        ///< for its own numbers, whole
  std::vector<std::string> per;                      ///< sorted, so that reordering them keeps the counts
  std::shared_ptr<Counters<reason_count>> refusals;  ///< `none` counts those of a shadow
  std::string name;
  IfMissing if_missing;
  bool shadow;
  bool plain;      ///< `rule` always applies
  bool scheduled;  ///< it or an override has hours
  Matcher when;
  std::optional<Schedule> during;
  Reserve reserve;
  std::uint64_t sample_seed;
  std::vector<Variant> variants;
  MatcherList override_conditions;
  std::shared_ptr<Governor> governor;
  std::unique_ptr<Ladder> ladder;

 private:
  [[nodiscard]] std::optional<Fingerprint> joined_key_of(const Attributes& attrs, const Hasher& hasher) const;
  [[nodiscard]] std::int64_t sample_position(const Attributes& attrs) const;
  [[nodiscard]] std::chrono::sys_seconds steady_until(std::chrono::sys_seconds time) const;

  std::optional<RuleSpec> written_;  ///< of an adaptive limit
  /// A second, and for how many from then its schedules stay as they are: 32 bits of each.
  std::unique_ptr<std::atomic<std::uint64_t>> steady_ = std::make_unique<std::atomic<std::uint64_t>>(0);
};

}  // namespace weir::detail
