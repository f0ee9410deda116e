#pragma once

#include <atomic>
#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "engine/rule.hpp"
#include "system/timeline.hpp"

namespace weir::detail {

class Hasher;

/// Every rule that a store has had. State names the rule that last wrote it, and a rule names the one that
/// replaced it, so a reload touches no key and yet each is carried over as of the moment of the change.
class RuleBook {
 public:
  static constexpr std::uint32_t none = UINT32_MAX;

  /// A rule as a snapshot keeps it.
  struct Record {
    RuleSpec spec;
    bool in_force = false;
    std::uint32_t successor = none;
    Micros succeeded_at = -1;
  };

  struct Adoption {
    std::vector<const Rule*> rules;
    bool changed = false;
  };

  /// Takes no lock.
  const Rule& operator[](std::uint32_t id) const { return *index_.load(std::memory_order_acquire)[id]; }

  Adoption adopt(std::span<const RuleSpec> specs, const Hasher& hasher, const Timeline& time);
  /// See Backend.
  const Rule& intern(const RuleSpec& spec, const Hasher& hasher);
  /// A rule that shares its counts with those in force, and that no reload touches.
  const Rule& add_aside(const RuleSpec& spec, const Hasher& hasher);
  [[nodiscard]] std::vector<std::string_view> rate_limits_of(std::string_view policy) const;

  [[nodiscard]] std::vector<Record> records() const;
  void restore(const std::vector<Record>& records, const Hasher& hasher);

 private:
  Rule& add(const RuleSpec& spec, const Hasher& hasher);

  std::atomic<const Rule* const*> index_{nullptr};
  mutable std::mutex mutex_;
  std::vector<std::unique_ptr<Rule>> rules_;
  std::vector<std::vector<const Rule*>> indexes_;  ///< outgrown ones stay, since a reader may be in one
  std::vector<Rule*> in_force_;
  std::multimap<std::uint64_t, const Rule*> items_;
  std::map<Algorithm::Kind, std::size_t> interned_;  ///< since this process began
};

}  // namespace weir::detail
