#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "weir/detail/kernel.hpp"
#include "weir/policy.hpp"
#include "weir/request.hpp"

namespace weir::detail {

/// A Condition made ready for matching. Long lists of values or addresses are searched, not scanned.
class Matcher {
 public:
  Matcher() = default;
  /// Throws InvalidRule.
  explicit Matcher(const Condition& condition);

  [[nodiscard]] bool matches(const Attributes& attrs) const { return terms_.empty() || all_terms_match(attrs); }

 private:
  struct Range {
    Wide first;
    Wide last;
  };

  struct Term {
    explicit Term(const Match& match);
    [[nodiscard]] bool matches(std::string_view value) const;

    std::string attribute;
    std::vector<std::string> values;  ///< sorted
    std::vector<std::string> globs;
    std::vector<Range> ranges;  ///< sorted and apart, with IPv4 mapped into IPv6
  };

  [[nodiscard]] bool all_terms_match(const Attributes& attrs) const;

  std::vector<Term> terms_;
};

}  // namespace weir::detail
