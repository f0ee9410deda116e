#pragma once

#include <cstdint>
#include <map>
#include <mutex>
#include <optional>
#include <span>
#include <vector>

#include "memory/memory_backend.hpp"
#include "redis/shared_rule.hpp"

namespace weir::redis {

/// The counts that this node keeps itself: limits with `scope: node`, and a copy of what it has granted of the
/// others, which it goes on from at its share of them if Redis fails. Thread-safe.
///
/// A request is not charged here until its other limits have passed. Meanwhile its cost is set aside, so there is
/// never anything to undo. All claims are of SharedRules.
class LocalShare {
 public:
  LocalShare(const MemoryOptions& options, const detail::Hasher& hasher, std::uint32_t weight)
      : store_(options, hasher), weight_(weight), total_weight_(weight) {}

  void adopt(std::vector<const SharedRule*> rules);
  /// Comes before any claim of an interned rule. Throws StoreFull.
  void admit(const SharedRule& rule);
  void set_total_weight(std::uint64_t total);

  /// Fills in a finding for each claim. If all pass and `terms` is an acquire, their costs are set aside.
  bool examine(std::span<const detail::Claim> claims, const detail::Terms& terms,
               std::span<detail::Finding> findings);
  void give_up(std::span<const detail::Claim> set_aside);
  /// As MemoryBackend::record, and then `set_aside` no longer is.
  bool record(detail::Order& order, detail::Transcript& transcript, std::span<const detail::Claim> set_aside);

  /// How many permits of this node's share count as used.
  std::int64_t used(const SharedRule& rule, detail::Fingerprint key);
  void refund(const detail::Claim& claim);
  void reset(std::span<const detail::Claim> claims) { store_.reset(counted_here(claims)); }
  void pause(std::span<const detail::Claim> claims, detail::Micros length) {
    store_.pause(counted_here(claims), length);
  }

  detail::MemoryBackend& store() { return store_; }

 private:
  static std::vector<detail::Claim> counted_here(std::span<const detail::Claim> claims);
  [[nodiscard]] detail::RuleSpec spec_here(const SharedRule& rule) const;
  void rescale();
  void release_set_aside(std::span<const detail::Claim> claims);

  detail::MemoryBackend store_;

  std::mutex rules_mutex_;
  std::vector<const SharedRule*> rules_;
  std::vector<const detail::Rule*> wholes_;  ///< for each of those
  /// By rule and total weight. A store never drops a rule, so nodes that come and go must not keep adding them.
  std::map<std::pair<const SharedRule*, std::uint64_t>, const detail::Rule*> shares_;
  std::uint64_t weight_;
  std::uint64_t total_weight_;
  std::atomic<std::uint64_t> edition_{0};  ///< no other store in this process has had the same

  std::mutex set_aside_mutex_;
  std::map<detail::Fingerprint, std::int64_t> set_aside_;
};

}  // namespace weir::redis
