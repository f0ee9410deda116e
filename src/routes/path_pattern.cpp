#include "routes/path_pattern.hpp"

#include <algorithm>

#include "routes/text.hpp"
#include "text/patterns.hpp"
#include "text/units.hpp"
#include "text/words.hpp"
#include "weir/error.hpp"

namespace weir::routes {
namespace {

using detail::quote;

bool has_any(std::string_view text, std::string_view letters) {
  return text.find_first_of(letters) != std::string_view::npos;
}

bool fits(std::string_view glob, std::string_view segment) {
  if (glob == "*") return true;
  return glob.find('*') != std::string_view::npos ? detail::glob_matches(glob, lower_case(segment))
                                                  : detail::same_word(glob, segment);
}

}  // namespace

PathPattern::PathPattern(std::string_view pattern) {
  if (!pattern.starts_with('/')) throw InvalidRule("the path " + quote(pattern) + " must begin with /");
  if (pattern.ends_with('$') || pattern.ends_with("/.*")) {
    throw InvalidRule("the path " + quote(pattern) + " cannot be a regular expression; use *, ** or {name}");
  }
  while (!pattern.empty()) {
    if (const std::string_view part = take_until(pattern, '/'); !part.empty()) add(part);
  }
}

void PathPattern::add(std::string_view part) {
  const auto fail = [&](const std::string& cause) { throw InvalidRule(quote(part) + " in a path: " + cause); };
  if (part == "**") {
    if (gap_ != nowhere) fail("it can stand there only once");
    gap_ = parts_.size();
    return;
  }
  if (part.starts_with(':') || part.starts_with('<')) fail("write a named segment as {name}");
  if (has_any(part, "{}")) {
    const std::string_view name = part.substr(1, part.size() - 2);
    if (!part.starts_with('{') || !part.ends_with('}') || name.empty() || has_any(name, "{}*:., ")) {
      fail("a named segment is one word in braces, such as /{user}/");
    }
    if (std::ranges::count(parts_, name, &Part::name) > 0) fail("the name is used twice");
    parts_.push_back({"*", std::string(name)});
    return;
  }
  const std::string glob = lower_case(percent_decoded(part));
  if (glob.find("**") != std::string::npos) fail("** must be a whole segment, as in /files/**");
  if (has_any(part, " \t")) fail("write a space as %20, and several paths as [/a, /b]");
  if (has_any(part, "?#")) fail("a route does not match on the query");
  if (glob == "." || glob == ".." || has_any(glob, ";\\/")) {
    fail("paths are matched without dot segments, ;parameters and escaped slashes");
  }
  parts_.push_back({glob, {}});
}

std::size_t PathPattern::place_of(std::size_t part, const Path& path) const {
  return part < gap_ ? part : path.segments().size() - (parts_.size() - part);
}

bool PathPattern::matches(const Path& path) const {
  const std::size_t length = path.segments().size();
  if (gap_ == nowhere ? length != parts_.size() : length < parts_.size()) return false;
  for (std::size_t i = 0; i < parts_.size(); ++i) {
    if (!fits(parts_[i].glob, path.segments()[place_of(i, path)])) return false;
  }
  return true;
}

std::vector<std::string_view> PathPattern::names() const {
  std::vector<std::string_view> names;
  for (const Part& part : parts_) {
    if (!part.name.empty()) names.emplace_back(part.name);
  }
  return names;
}

std::string_view PathPattern::segment(std::string_view name, const Path& path) const {
  const auto part = std::ranges::find(parts_, name, &Part::name);
  if (part == parts_.end()) return {};
  return path.segments()[place_of(part - parts_.begin(), path)];
}

std::vector<detail::GlobIndex::Clue> PathPattern::clues() const {
  std::vector<detail::GlobIndex::Clue> clues;
  clues.reserve(parts_.size());
  for (std::size_t i = 0; i < parts_.size(); ++i) {
    clues.push_back({static_cast<int>(i) - (i < gap_ ? 0 : static_cast<int>(parts_.size())), parts_[i].glob});
  }
  return clues;
}

}  // namespace weir::routes
