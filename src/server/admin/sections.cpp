#include "server/admin/sections.hpp"

#include <algorithm>
#include <map>
#include <utility>
#include <vector>

#include "rules/document.hpp"
#include "server/admin/seals.hpp"
#include "server/admin/secrets.hpp"
#include "server/digest.hpp"
#include "text/words.hpp"

namespace weir::server::admin {
namespace {

/// A top-level key with its value and the comments just above it. What comes before the first has no key.
struct Section {
  std::string key;
  std::string text;

  [[nodiscard]] bool shared() const { return key.empty() || is_shared_section(key); }
};

/// The word before the colon, if the line is not indented.
std::string_view top_key(std::string_view line) {
  if (line.starts_with('"') || line.starts_with('\'')) line.remove_prefix(1);
  const std::size_t end = line.find_first_of(" \t:\"'#{}[],");
  const bool is_key = end != std::string_view::npos && line.find(':', end) != std::string_view::npos;
  return is_key && !line.starts_with('-') && !line.starts_with('%') ? line.substr(0, end) : "";
}

std::vector<Section> cut(std::string_view text) {
  std::vector<Section> sections(1);
  std::string comments;
  while (!text.empty()) {
    const std::string_view line = detail::take_until(text, '\n');
    if (const std::string_view key = top_key(line); !key.empty()) sections.push_back({std::string(key), {}});
    comments.append(line) += '\n';
    if (!line.starts_with('#')) sections.back().text += std::exchange(comments, {});
  }
  sections.back().text += comments;
  return sections;
}

/// Cutting goes by the text, so the parser must agree that nothing of the node's own is left in the rest.
std::vector<Section> cut_checked(std::string_view text) {
  std::vector<Section> sections = cut(text);
  const rules::Document document(text, rules::Dialect::foreign);
  for (const auto& [key, value] : document.root().children) {
    if (key == nullptr || is_shared_section(key->text) ||
        std::ranges::count(sections, key->text, &Section::key) == 1)
      continue;
    throw rules::Fault(key->line, detail::quote(key->text) +
                                      " is this node's own, so for rules to be published it must start a line");
  }
  return sections;
}

std::string without_numbers(std::string_view text) {
  return replace_marks(text, [](std::string_view /*mark*/, std::string& out) { out.append(hidden_mark) += '>'; });
}

std::string numbered_shared_part(const std::vector<Section>& sections) {
  std::string shared;
  for (const Section& section : sections) {
    if (section.shared()) shared += section.text;
  }
  return shared;
}

/// The hidden values of a text.
struct Marks {
  std::vector<std::string> all;
  std::map<std::string, std::vector<std::size_t>> by_line;  ///< their places in `all`, by their line's text

  explicit Marks(std::string_view text) {
    while (!text.empty()) {
      const std::string_view line = detail::take_until(text, '\n');
      if (line.find(hidden_mark) == std::string_view::npos) continue;
      std::vector<std::size_t>& places = by_line[without_numbers(line)];
      replace_marks(line, [&](std::string_view mark, std::string& /*out*/) {
        places.push_back(all.size());
        all.emplace_back(mark);
      });
    }
  }

  [[nodiscard]] std::vector<std::size_t> on_lines_not_in(const Marks& other) const {
    std::vector<std::size_t> found;
    for (const auto& [line, places] : by_line) {
      if (!other.by_line.contains(line)) found.insert(found.end(), places.begin(), places.end());
    }
    std::ranges::sort(found);
    return found;
  }
};

/// Gives the marks in `shared` the numbers of those in `own`: first on lines that are unchanged, and then on the
/// rest. Where there are more or fewer than before, there is no telling which is which, and they get none.
std::string numbered_like(std::string_view own, std::string_view shared) {
  const Marks before(own);
  Marks after(shared);
  const auto pair_up = [&](const std::vector<std::size_t>& from, const std::vector<std::size_t>& to) {
    if (from.size() != to.size()) return;
    for (std::size_t i = 0; i < to.size(); ++i) after.all[to[i]] = before.all[from[i]];
  };
  for (const auto& [line, places] : after.by_line) {
    if (const auto same = before.by_line.find(line); same != before.by_line.end()) pair_up(same->second, places);
  }
  pair_up(before.on_lines_not_in(after), after.on_lines_not_in(before));
  std::size_t used = 0;
  return replace_marks(shared, [&](std::string_view /*mark*/, std::string& out) { out += after.all[used++]; });
}

bool ends_in_comment(std::string_view lines) {
  if (lines.empty()) return false;
  lines.remove_suffix(1);
  return lines.substr(lines.rfind('\n') + 1).starts_with('#');
}

}  // namespace

std::string shared_part(std::string_view text) { return without_numbers(numbered_shared_part(cut_checked(text))); }

std::string with_shared_part(std::string_view text, std::string_view shared) {
  const std::vector<Section> local = cut_checked(text);
  std::vector<Section> merged = cut(numbered_like(numbered_shared_part(local), without_numbers(shared)));

  // From the end, so that each goes in before the section that followed it.
  auto place = merged.end();
  for (auto section = local.rbegin(); section + 1 != local.rend(); ++section) {
    if (!section->shared()) {
      place = merged.insert(place, *section);
    } else if (const auto same = std::ranges::find(merged, section->key, &Section::key); same != merged.end()) {
      place = same;
    }
  }
  std::string result;
  for (const Section& section : merged) {
    // The comments that end the shared part would pass for this section's, and change the rules' id.
    if (ends_in_comment(result)) result += '\n';
    result += section.text;
  }
  return result;
}

std::string rules_id(std::string_view shared) {
  std::string plain;
  while (!shared.empty()) {
    const std::string_view line = detail::take_until(shared, '\n');
    const std::size_t last = line.find_last_not_of(" \t");
    if (last != std::string_view::npos) plain.append(line.substr(0, last + 1)) += '\n';
  }
  return short_digest(plain);
}

}  // namespace weir::server::admin
