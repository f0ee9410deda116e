#include "text/glob_index.hpp"

#include <algorithm>
#include <set>

namespace weir::detail {

// FNV-1. A collision, such as from the rough folding of case, only has one more rule tried.
std::uint64_t GlobIndex::Probe::digest(std::string_view text) const {
  std::uint64_t hash =
      0xCBF29CE484222325U + static_cast<std::uint64_t>((std::int64_t{3} * field) + static_cast<int>(where));
  const bool at_end = where == Where::end;
  for (const char letter : text.substr(at_end ? text.size() - std::min(length, text.size()) : 0, length)) {
    hash = (hash * 0x100000001B3U) ^ (static_cast<unsigned char>(letter) | 0x20U);
  }
  return hash;
}

std::vector<GlobIndex::Anchor> GlobIndex::anchors_of(const Entry& entry) {
  constexpr std::string_view wildcards = "*?";
  constexpr std::size_t longest = 64;  // bounds the number of probes
  constexpr std::size_t inner_length = 4;
  std::vector<Anchor> anchors;
  const auto add = [&](Probe probe, std::string_view glob) {
    if (probe.length > 0) anchors.push_back({probe, probe.digest(glob)});
  };
  for (const auto& [field, glob] : entry.clues) {
    const std::size_t first = glob.find_first_of(wildcards);
    add({field, Where::start, std::min(first, longest)}, glob);
    if (first == std::string_view::npos) continue;
    add({field, Where::end, std::min(glob.size() - 1 - glob.find_last_of(wildcards), longest)}, glob);
    for (std::size_t place = 0; place + inner_length <= glob.size(); ++place) {
      const std::string_view piece = glob.substr(place, inner_length);
      if (piece.find_first_of(wildcards) == std::string_view::npos)
        add({field, Where::anywhere, inner_length}, piece);
    }
  }
  return anchors;
}

const GlobIndex::Rules* GlobIndex::next_within(const Probe& probe, std::string_view text, std::size_t& from) const {
  while (from + probe.length <= text.size()) {
    const std::size_t place = from++;
    const std::string_view piece = text.substr(place, probe.length);
    const auto filed = filed_.find(probe.digest(piece));
    // A text that repeats a piece must not have the same rules tried again and again.
    if (filed != filed_.end() && (place == 0 || text.rfind(piece, place - 1) == std::string_view::npos))
      return &filed->second;
  }
  return nullptr;
}

GlobIndex::GlobIndex(std::span<const Entry> entries) {
  std::unordered_map<std::uint64_t, std::size_t> sharers;
  for (const Entry& entry : entries) {
    for (const Anchor& anchor : anchors_of(entry)) ++sharers[anchor.digest];
  }
  std::set<Probe> probes;
  for (const Entry& entry : entries) {
    const std::vector<Anchor> anchors = anchors_of(entry);
    const auto rarest = std::ranges::min_element(anchors, {}, [&](const Anchor& one) {
      // Looking all along a text costs as much as trying a few rules.
      return sharers[one.digest] + (one.probe.where == Where::anywhere ? 4 : 0);
    });
    if (rarest != anchors.end()) probes.insert(rarest->probe);
    Rules& rules = rarest == anchors.end() ? unfiled_ : filed_[rarest->digest];
    if (rules.empty() || rules.back() != entry.rule) rules.push_back(entry.rule);
  }
  probes_.assign(probes.begin(), probes.end());
}

}  // namespace weir::detail
