// Long lists of conditions are indexed, and must answer as trying each in turn would.

#include <gtest/gtest.h>

#include <algorithm>
#include <array>
#include <random>
#include <string>
#include <vector>

#include "text/patterns.hpp"
#include "weir/weir.hpp"

namespace weir {
namespace {

using namespace std::chrono_literals;

/// Draws from so few texts and addresses that patterns overlap, nest and repeat.
class ConditionDice {
 public:
  static constexpr std::array names{"first", "second", "third"};

  explicit ConditionDice(unsigned seed) : random_(seed) {}

  std::size_t below(std::size_t bound) { return random_() % bound; }
  std::string value() { return below(3) == 0 ? address() : word("ab", below(12)); }

  Condition condition() {
    Condition all;
    const std::size_t start = below(names.size());
    for (std::size_t terms = 1 + below(2); terms > 0; --terms) {
      Match& match = all.emplace_back(Match{names.at((start + terms) % names.size()), {}});
      for (std::size_t count = 1 + below(7); count > 0; --count) match.any_of.push_back(pattern());
    }
    return all;
  }

 private:
  std::string word(std::string_view letters, std::size_t length) {
    std::string text;
    while (text.size() < length) text += letters[below(letters.size())];
    return text;
  }
  std::string address() { return std::string("10.0.0.").append(std::to_string(below(256))); }
  std::string pattern() {
    if (below(4) == 0) return address().append("/").append(std::to_string(26 + below(7)));
    return word("aaabbb*?", 5 + below(6));
  }

  std::mt19937 random_;
};

bool fits_alone(const std::string& pattern, std::string_view value) {
  const auto network = detail::parse_network(pattern);
  const auto address = detail::parse_peer(value);
  if (network && address) return (*address | network->second) == (network->first | network->second);
  return detail::glob_matches(pattern, value);
}

std::optional<std::size_t> first_to_hold(const std::vector<Condition>& conditions, const Attributes& attrs) {
  const auto match_holds = [&](const Match& match) {
    const Attribute* given = std::ranges::find(attrs, match.attribute, &Attribute::name);
    return given != attrs.end() && std::ranges::any_of(match.any_of, [&](const auto& pattern) {
             return fits_alone(pattern, given->value);
           });
  };
  for (std::size_t index = 0; index < conditions.size(); ++index) {
    if (std::ranges::all_of(conditions[index], match_holds)) return index;
  }
  return std::nullopt;
}

TEST(Conditions, TheFirstThatHoldsIsFoundInAListOfAnyLength) {
  std::array<int, 2> outcomes{};
  for (unsigned length = 1; length <= 40; ++length) {
    ConditionDice dice(length);
    Policy policy{"p", {{"limit", token_bucket(1, 1s)}}};
    while (policy.block.size() < length) {
      policy.limits[0].overrides.push_back({policy.block.emplace_back(dice.condition()), token_bucket(2, 1s)});
    }
    Engine engine({policy});
    for (int round = 0; round < 100; ++round) {
      const std::array values{dice.value(), dice.value(), dice.value()};
      Request request{"p"};
      for (std::size_t index = dice.below(2); index < values.size(); ++index)
        request.attrs.emplace_back(ConditionDice::names.at(index), values.at(index));
      const std::optional<std::size_t> expected = first_to_hold(policy.block, request.attrs);
      const Explanation found = engine.explain(request);
      ASSERT_EQ(found.limits[0].override_index, expected) << length << " conditions, round " << round;
      ASSERT_EQ(found.blocked, expected.has_value());
      ++outcomes.at(found.blocked ? 1 : 0);
    }
  }
  EXPECT_GT(std::ranges::min(outcomes), 500);
}

TEST(Conditions, AnOverrideOutsideItsHoursGivesWayToALaterOne) {
  ManualClock clock;  // a Thursday
  const Condition gold{{"plan", {"gold"}}};
  const Algorithm rate = token_bucket(1, 1s);
  const Limit limit{.name = "limit",
                    .algorithm = rate,
                    .overrides = {{{{"plan", {"staff"}}}, rate},
                                  {gold, rate, Schedule("Sat-Sun")},
                                  {{}, rate, Schedule("Fri")},
                                  {gold, rate}}};
  Engine engine({{"p", {limit}}}, MemoryStore({.clock = &clock}));
  for (const std::size_t expected : {3, 2, 1}) {
    EXPECT_EQ(engine.explain({"p", {{"plan", "gold"}}}).limits[0].override_index, expected);
    clock.advance(24h);
  }
}

}  // namespace
}  // namespace weir
