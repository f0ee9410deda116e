#include "engine/matcher.hpp"

#include <algorithm>
#include <optional>

#include "engine/request_checks.hpp"
#include "text/patterns.hpp"

namespace weir::detail {

Matcher::Matcher(const Condition& condition) : terms_(condition.begin(), condition.end()) {}

Matcher::Term::Term(const Match& match) : attribute(match.attribute) {
  std::vector<Range> networks;
  for (const std::string& pattern : match.any_of) {
    if (const auto network = parse_network(pattern)) {
      const auto [address, varying] = *network;
      networks.push_back({address & ~varying, address | varying});
    }
    (pattern.find_first_of("*?") == std::string::npos ? values : globs).push_back(pattern);
  }
  std::ranges::sort(values);
  std::ranges::sort(networks, {}, &Range::first);
  for (const Range& network : networks) {
    if (ranges.empty() || network.first > ranges.back().last) ranges.push_back(network);
    ranges.back().last = std::max(ranges.back().last, network.last);
  }
}

bool Matcher::Term::matches(std::string_view value) const {
  if (std::binary_search(values.begin(), values.end(), value)) return true;
  if (std::ranges::any_of(globs, [&](const std::string& glob) { return glob_matches(glob, value); })) return true;
  const std::optional<Wide> address = ranges.empty() ? std::nullopt : parse_peer(value);
  if (!address) return false;
  const auto range = std::ranges::lower_bound(ranges, *address, {}, &Range::last);
  return range != ranges.end() && range->first <= *address;
}

bool Matcher::all_terms_match(const Attributes& attrs) const {
  return std::ranges::all_of(terms_, [&](const Term& term) {
    const Attribute* attribute = find_attribute(attrs, term.attribute);
    return attribute != nullptr && term.matches(attribute->value);
  });
}

}  // namespace weir::detail
