#pragma once

// What a replay found.

#include <chrono>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <tuple>
#include <vector>

#include "weir/decision.hpp"

namespace weir::replay {

/// Whom something happened to.
struct Affected {
  struct Key {
    std::string text;
    std::int64_t count;
    std::int64_t requests;  ///< that it made in all; 0 if that is not known
  };

  std::int64_t keys = 0;
  std::int64_t all_keys = 0;  ///< 0 if that is not known
  bool keys_estimated = false;
  std::int64_t undercount = 0;  ///< the most by which a count in `top` may be short
  std::vector<Key> top{};
};

struct LimitSummary {
  std::string policy;
  std::string limit;  ///< empty for the policy's `block`
  bool shadow = false;
  std::vector<std::string> by{};  ///< the attributes that say whom
  bool tried = true;              ///< false if it was left out, or no request had its policy and key
  std::int64_t refused = 0;
  Affected affected{};
};

/// Of one set of rules.
struct Results {
  std::int64_t allowed = 0;
  std::int64_t refused = 0;
  std::int64_t other = 0;     ///< operations but acquire
  std::int64_t skipped = 0;   ///< lines that were not run
  std::int64_t unrouted = 0;  ///< of those allowed
  std::int64_t delayed = 0;   ///< of those allowed
  /// By policy, limit and reason.
  std::map<std::tuple<std::string, std::string, Reason>, std::int64_t> refusals{};
  std::vector<LimitSummary> limits{};
  std::vector<std::string> notes{};

  [[nodiscard]] std::int64_t requests() const { return allowed + refused; }
};

struct Comparison {
  struct Change {
    std::int64_t requests = 0;
    Affected affected{};
  };

  std::string rules;
  Results results;
  Change newly_refused;
  Change newly_allowed;
};

/// Requests over time, in steps of equal length.
struct Traffic {
  struct Step {
    std::int64_t allowed = 0;
    std::int64_t refused = 0;
    std::int64_t shadowed = 0;  ///< allowed, though a shadow limit would have refused
    std::int64_t refused_by_other = 0;
  };

  Time start{};
  std::chrono::seconds step{1};
  std::vector<Step> steps{};
  Time first{};
  Time last{};
};

struct Summary {
  std::string rules;
  std::string recording;
  Results results;
  std::int64_t late = 0;  ///< of the lines skipped
  std::string damage;     ///< why the recording ended early
  Traffic traffic;
  std::optional<Comparison> comparison;
};

/// For a terminal.
std::string summary_text(const Summary& summary);
/// One line.
std::string summary_json(const Summary& summary);
/// A page that needs no other file.
std::string summary_html(const Summary& summary);

/// Such as "0.25%".
std::string share_text(std::int64_t part, std::int64_t whole);
/// Such as "3 of 120 clients (2.5%)".
std::string keys_text(const Affected& affected, std::string_view noun);

}  // namespace weir::replay
