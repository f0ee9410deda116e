#include "engine/pattern_index.hpp"

#include <algorithm>
#include <cstddef>
#include <optional>
#include <utility>

#include "text/patterns.hpp"

namespace weir::detail {

PatternIndex::PatternIndex(std::span<const Pattern> patterns) {
  std::vector<GlobIndex::Entry> entries;
  values_.reserve(patterns.size());
  for (const Pattern& pattern : patterns) {
    if (const auto network = parse_network(pattern.text)) {
      const auto [address, varying] = *network;
      networks_.push_back({address & ~varying, address | varying, pattern.owner});
    }
    if (pattern.text.find_first_of("*?") != std::string_view::npos) {
      entries.push_back({globs_.size(), {{0, pattern.text}}});
      globs_.push_back({std::string(pattern.text), pattern.owner});
    } else {
      values_.emplace(pattern.text, pattern.owner);
    }
  }
  glob_index_ = GlobIndex(entries);
  nest_networks();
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
  const auto fits = [&](std::size_t glob) {
    return glob_matches(globs_[glob].text, text) && accept(globs_[glob].owner);
  };
  return glob_index_.first([text](int /*field*/) { return text; }, fits).has_value();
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
