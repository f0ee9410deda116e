#include "text/glob_index.hpp"

#include <algorithm>
#include <set>

namespace weir::detail {

// FNV-1. A collision, such as from the rough folding of case, only has one more rule tried.
std::uint64_t GlobIndex::Probe::digest(std::string_view text) const {
  std::uint64_t hash = 0xCBF29CE484222325U + static_cast<std::uint64_t>((2 * field) + (at_end ? 1 : 0));
  for (const char letter : text.substr(at_end ? text.size() - std::min(length, text.size()) : 0, length)) {
    hash = (hash * 0x100000001B3U) ^ (static_cast<unsigned char>(letter) | 0x20U);
  }
  return hash;
}

std::vector<GlobIndex::Anchor> GlobIndex::anchors_of(const Entry& entry) {
  constexpr std::string_view wildcards = "*?";
  constexpr std::size_t longest = 64;  // bounds the number of probes
  std::vector<Anchor> anchors;
  const auto add = [&](Probe probe, std::string_view glob) {
    if (probe.length > 0) anchors.push_back({probe, probe.digest(glob)});
  };
  for (const auto& [field, glob] : entry.clues) {
    const std::size_t first = glob.find_first_of(wildcards);
    add({field, false, std::min(first, longest)}, glob);
    if (first == std::string_view::npos) continue;
    add({field, true, std::min(glob.size() - 1 - glob.find_last_of(wildcards), longest)}, glob);
  }
  return anchors;
}

GlobIndex::GlobIndex(std::span<const Entry> entries) {
  std::unordered_map<std::uint64_t, std::size_t> sharers;
  for (const Entry& entry : entries) {
    for (const Anchor& anchor : anchors_of(entry)) ++sharers[anchor.digest];
  }
  std::set<Probe> probes;
  for (const Entry& entry : entries) {
    const std::vector<Anchor> anchors = anchors_of(entry);
    const auto rarest =
        std::ranges::min_element(anchors, {}, [&](const Anchor& one) { return sharers[one.digest]; });
    if (rarest != anchors.end()) probes.insert(rarest->probe);
    Rules& rules = rarest == anchors.end() ? unfiled_ : filed_[rarest->digest];
    if (rules.empty() || rules.back() != entry.rule) rules.push_back(entry.rule);
  }
  probes_.assign(probes.begin(), probes.end());
}

}  // namespace weir::detail
