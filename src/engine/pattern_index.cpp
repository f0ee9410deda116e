#include "engine/pattern_index.hpp"

#include <algorithm>
#include <cstddef>
#include <cstring>
#include <optional>

#include "text/patterns.hpp"

namespace weir::detail {
namespace {

constexpr std::size_t clue_length = sizeof(std::uint32_t);
/// So few are quicker to try than to look up.
constexpr std::size_t few_globs = 4;

bool has_wildcard(std::string_view text) { return text.find_first_of("*?") != std::string_view::npos; }

std::uint32_t clue_at(std::string_view text, std::size_t place) {
  std::uint32_t clue = 0;
  std::memcpy(&clue, &text[place], clue_length);
  return clue;
}

/// What is somewhere in every text that `glob` fits.
std::vector<std::uint32_t> clues_of(std::string_view glob) {
  std::vector<std::uint32_t> clues;
  for (std::size_t place = 0; place + clue_length <= glob.size(); ++place) {
    if (!has_wildcard(glob.substr(place, clue_length))) clues.push_back(clue_at(glob, place));
  }
  return clues;
}

}  // namespace

PatternIndex::PatternIndex(std::span<const Pattern> patterns) {
  std::vector<Pattern> globs;
  values_.reserve(patterns.size());
  for (const Pattern& pattern : patterns) {
    if (const auto network = parse_network(pattern.text)) {
      const auto [address, varying] = *network;
      networks_.push_back({address & ~varying, address | varying, pattern.owner});
    }
    if (has_wildcard(pattern.text)) {
      globs.push_back(pattern);
    } else {
      values_.emplace(pattern.text, pattern.owner);
    }
  }
  file_globs(globs);
  nest_networks();
}

void PatternIndex::file_globs(std::span<const Pattern> globs) {
  std::unordered_map<std::uint32_t, std::size_t> uses;
  for (const Pattern& glob : globs) {
    for (const std::uint32_t clue : clues_of(glob.text)) ++uses[clue];
  }
  for (const Pattern& glob : globs) {
    const std::vector<std::uint32_t> clues = clues_of(glob.text);
    const auto rarest = std::ranges::min_element(clues, {}, [&](std::uint32_t clue) { return uses[clue]; });
    const bool filed = globs.size() > few_globs && rarest != clues.end();
    (filed ? filed_globs_[*rarest] : other_globs_).push_back({std::string(glob.text), glob.owner});
  }
}

void PatternIndex::nest_networks() {
  std::ranges::sort(networks_, {}, [](const Network& network) { return std::pair(network.first, ~network.last); });
  for (std::uint32_t index = 1; index < networks_.size(); ++index) {
    std::uint32_t outer = index - 1;
    while (outer != none && networks_[outer].last < networks_[index].first) outer = networks_[outer].within;
    networks_[index].within = outer;
  }
}

bool PatternIndex::any_fits(std::string_view text, const Accept& accept) const {
  for (auto [value, end] = values_.equal_range(text); value != end; ++value) {
    if (accept(value->second)) return true;
  }
  return any_glob_fits(text, accept) || any_network_fits(text, accept);
}

bool PatternIndex::any_glob_fits(std::string_view text, const Accept& accept) const {
  const auto fits = [&](const Glob& glob) { return glob_matches(glob.text, text) && accept(glob.owner); };
  for (std::size_t place = 0; !filed_globs_.empty() && place + clue_length <= text.size(); ++place) {
    const auto filed = filed_globs_.find(clue_at(text, place));
    if (filed == filed_globs_.end()) continue;
    // A text that repeats a clue must not have the same globs tried again and again.
    const bool tried =
        place > 0 && text.rfind(text.substr(place, clue_length), place - 1) != std::string_view::npos;
    if (!tried && std::ranges::any_of(filed->second, fits)) return true;
  }
  return std::ranges::any_of(other_globs_, fits);
}

/// Any network that holds an address is, or holds, the last one to begin at or before it.
bool PatternIndex::any_network_fits(std::string_view text, const Accept& accept) const {
  const std::optional<Wide> address = networks_.empty() ? std::nullopt : parse_peer(text);
  if (!address) return false;
  const auto begun = std::ranges::upper_bound(networks_, *address, {}, &Network::first) - networks_.begin();
  for (auto index = begun == 0 ? none : static_cast<std::uint32_t>(begun - 1); index != none;
       index = networks_[index].within) {
    if (*address <= networks_[index].last && accept(networks_[index].owner)) return true;
  }
  return false;
}

}  // namespace weir::detail
