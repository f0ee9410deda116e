#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <span>
#include <string>
#include <vector>

#include "engine/pattern_index.hpp"
#include "weir/policy.hpp"
#include "weir/request.hpp"

namespace weir::detail {

struct AttributePatterns {
  [[nodiscard]] bool any_fits(const Attributes& attrs, const PatternIndex::Accept& accept) const;

  std::string attribute;
  PatternIndex patterns;
};

/// A Condition made ready for matching.
class Matcher {
 public:
  /// Throws InvalidRule.
  explicit Matcher(const Condition& condition);

  [[nodiscard]] bool matches(const Attributes& attrs) const { return terms_.empty() || all_terms_match(attrs); }

 private:
  [[nodiscard]] bool all_terms_match(const Attributes& attrs) const;

  std::vector<AttributePatterns> terms_;
};

/// Conditions in order. In a long list each is filed under one of its matches, and tried only if that holds.
class MatcherList {
 public:
  MatcherList() = default;
  /// Throws InvalidRule.
  explicit MatcherList(std::span<const Condition> conditions);

  /// The index of the first that holds and that `also` agrees to, or else the length of the list.
  [[nodiscard]] std::size_t first(const Attributes& attrs, const std::function<bool(std::size_t)>& also) const;
  [[nodiscard]] bool any(const Attributes& attrs) const { return !matchers_.empty() && any_holds(attrs); }

 private:
  [[nodiscard]] bool any_holds(const Attributes& attrs) const;

  std::vector<Matcher> matchers_;
  std::vector<AttributePatterns> filed_;
  std::vector<std::uint32_t> unfiled_;
};

}  // namespace weir::detail
