#include "server/admin/sections.hpp"

#include <algorithm>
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

}  // namespace

std::string shared_part(std::string_view text) {
  std::string shared;
  for (const Section& section : cut_checked(text)) {
    if (section.shared()) shared += section.text;
  }
  return replace_marks(shared, [](std::string_view /*mark*/, std::string& out) { out.append(hidden_mark) += '>'; });
}

std::string with_shared_part(std::string_view text, std::string_view shared) {
  const std::vector<Section> local = cut_checked(text);
  std::vector<std::string> marks;
  for (const Section& section : local) {
    if (!section.shared()) continue;
    replace_marks(section.text, [&](std::string_view mark, std::string& /*out*/) { marks.emplace_back(mark); });
  }
  std::size_t used = 0;
  std::vector<Section> merged = cut(replace_marks(
      shared, [&](std::string_view mark, std::string& out) { out += used < marks.size() ? marks[used++] : mark; }));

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
  for (const Section& section : merged) result += section.text;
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
