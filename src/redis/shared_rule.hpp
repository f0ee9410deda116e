#pragma once

#include <atomic>
#include <cstdint>
#include <string>

#include "engine/rule.hpp"
#include "redis/script/script_rule.hpp"

namespace weir::redis {

/// Every rule that a RedisStore gives its engine is one of these.
struct SharedRule : detail::Rule {
  SharedRule(const detail::Rule& base, detail::Sharing its_sharing, std::string its_stem, std::uint32_t its_variant,
             const RateHistory& history)
      : Rule(base.spec, base.id), script(*this, history), stem(std::move(its_stem)), variant(its_variant) {
    state_salt = base.state_salt;
    limit_salt = base.limit_salt;
    spec.sharing = std::move(its_sharing);
  }

  static const SharedRule& of(const Rule& rule) { return static_cast<const SharedRule&>(rule); }

  [[nodiscard]] bool on_node() const { return spec.sharing.scope == Scope::node; }
  [[nodiscard]] OnStoreFailure on_failure() const { return spec.sharing.on_failure; }
  /// Whether this node keeps a count of its own. Of slots it always does, to tell how many are in use.
  [[nodiscard]] bool counted_here() const {
    return on_node() || on_failure() == OnStoreFailure::local || is_concurrency();
  }

  ScriptRule script;
  std::string stem;       ///< the same for rules that share their counts, on every node
  std::uint32_t variant;  ///< its turn among those
  /// Its counterpart in this node's own store, with this node's share of the numbers.
  mutable std::atomic<const Rule*> local{nullptr};
  mutable std::atomic<std::uint64_t> local_edition{0};  ///< for an Item's rule, of the shares that `local` is from
};

}  // namespace weir::redis
