#pragma once

#include <cstdint>
#include <deque>
#include <map>
#include <mutex>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "engine/hasher.hpp"
#include "memory/rule_book.hpp"
#include "redis/shared_rule.hpp"

namespace weir::redis {

/// The rules that a RedisStore has had, and how their rates have changed. Thread-safe.
class Catalog {
 public:
  Catalog(const detail::Hasher& hasher, const detail::Timeline& time) : hasher_(hasher), time_(time) {}

  /// `now` is Redis's time.
  std::vector<const SharedRule*> adopt(std::span<const detail::RuleSpec> specs, detail::Micros now);
  const SharedRule& intern(const detail::RuleSpec& spec);
  [[nodiscard]] std::vector<const SharedRule*> in_force() const;

  /// The rule in force that best stands for one which another node, or an earlier edition, charged. May be null.
  [[nodiscard]] const SharedRule* find(std::string_view stem, std::uint32_t variant) const;
  [[nodiscard]] std::vector<std::string_view> rate_limits_of(std::string_view policy) const {
    return book_.rate_limits_of(policy);
  }

 private:
  /// The rules that share a stem.
  struct Family {
    std::vector<const SharedRule*> members;
    RateHistory history;
  };

  void renew(Family& family, const std::string& stem, std::span<const detail::Rule* const> bases,
             const detail::Sharing& sharing, detail::Micros now);
  void note_rates(Family& family, std::span<const detail::Rule* const> bases, detail::Micros now) const;

  const detail::Hasher& hasher_;
  const detail::Timeline& time_;
  mutable std::mutex mutex_;
  detail::RuleBook book_;  ///< pairs each rule with its heir, as in memory
  std::deque<SharedRule> rules_;
  std::map<std::string, Family, std::less<>> families_;
  std::vector<const SharedRule*> in_force_;
  std::map<std::uint32_t, const SharedRule*> items_;
};

}  // namespace weir::redis
