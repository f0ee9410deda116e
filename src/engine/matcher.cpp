#include "engine/matcher.hpp"

#include <algorithm>
#include <map>
#include <string_view>
#include <utility>

#include "engine/request_checks.hpp"

namespace weir::detail {
namespace {

using Patterns = std::vector<PatternIndex::Pattern>;
/// How many conditions have each attribute and pattern.
using PatternUses = std::map<std::pair<std::string_view, std::string_view>, std::size_t>;

/// So few are quicker to try than to look up.
constexpr std::size_t few_conditions = 2;

void add_patterns(const Match& match, std::uint32_t owner, Patterns& patterns) {
  for (const std::string& text : match.any_of) patterns.push_back({text, owner});
}

PatternUses uses_in(std::span<const Condition> conditions) {
  PatternUses uses;
  for (const Condition& condition : conditions) {
    for (const Match& match : condition) {
      for (const std::string& text : match.any_of) ++uses[{match.attribute, text}];
    }
  }
  return uses;
}

/// The match that best tells its condition from the others.
const Match& rarest_match(const Condition& condition, const PatternUses& uses) {
  return *std::ranges::min_element(condition, {}, [&](const Match& match) {
    std::size_t most = 0;
    for (const std::string& text : match.any_of) most = std::max(most, uses.at({match.attribute, text}));
    return most;
  });
}

}  // namespace

bool AttributePatterns::any_fits(const Attributes& attrs, const PatternIndex::Accept& accept) const {
  const Attribute* given = find_attribute(attrs, attribute);
  return given != nullptr && patterns.any_fits(given->value, accept);
}

Matcher::Matcher(const Condition& condition) {
  for (const Match& match : condition) {
    Patterns patterns;
    add_patterns(match, 0, patterns);
    terms_.push_back({match.attribute, PatternIndex(patterns)});
  }
}

bool Matcher::all_terms_match(const Attributes& attrs) const {
  const PatternIndex::Accept whichever = [](std::uint32_t /*owner*/) { return true; };
  return std::ranges::all_of(terms_,
                             [&](const AttributePatterns& term) { return term.any_fits(attrs, whichever); });
}

MatcherList::MatcherList(std::span<const Condition> conditions) : matchers_(conditions.begin(), conditions.end()) {
  const bool few = conditions.size() <= few_conditions;
  const PatternUses uses = few ? PatternUses() : uses_in(conditions);
  std::map<std::string_view, Patterns> by_attribute;
  for (std::uint32_t index = 0; index < conditions.size(); ++index) {
    if (few || conditions[index].empty()) {
      unfiled_.push_back(index);
    } else {
      const Match& match = rarest_match(conditions[index], uses);
      add_patterns(match, index, by_attribute[match.attribute]);
    }
  }
  for (const auto& [attribute, patterns] : by_attribute)
    filed_.push_back({std::string(attribute), PatternIndex(patterns)});
}

std::size_t MatcherList::first(const Attributes& attrs, const std::function<bool(std::size_t)>& also) const {
  std::size_t best = matchers_.size();
  const auto consider = [&](std::uint32_t index) {
    if (index < best && matchers_[index].matches(attrs) && also(index)) best = index;
    return best == 0;
  };
  if (std::ranges::any_of(filed_,
                          [&](const AttributePatterns& each) { return each.any_fits(attrs, std::cref(consider)); }))
    return 0;
  for (auto index = unfiled_.begin(); index != unfiled_.end() && *index < best; ++index) consider(*index);
  return best;
}

bool MatcherList::any_holds(const Attributes& attrs) const {
  return first(attrs, [](std::size_t /*index*/) { return true; }) < matchers_.size();
}

}  // namespace weir::detail
