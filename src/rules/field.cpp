#include "rules/field.hpp"

#include <algorithm>
#include <array>

#include "text/units.hpp"
#include "text/words.hpp"

namespace weir::rules {

using detail::did_you_mean;
using detail::quote;

void Field::expect(Value::Kind kind, std::string_view shape) const {
  if (is(kind)) return;
  if (is(Value::Kind::null)) fail(quote(key_) + " has no value");
  const std::string_view found = is(Value::Kind::text)   ? "a single value"
                                 : is(Value::Kind::list) ? "a list"
                                                         : "a map";
  fail(quote(key_) + " takes " + std::string(shape) + ", not " + std::string(found));
}

const std::string& Field::text() const {
  expect(Value::Kind::text, "a single value");
  return node_->text;
}

std::size_t Field::choice(Words words) const {
  const std::string& word = text();
  const auto found = std::ranges::find_if(words, [&](auto valid) { return detail::same_word(word, valid); });
  if (found == words.end()) fail(key() + " cannot be " + quote(word) + did_you_mean(word, words));
  return found - words.begin();
}

bool Field::truth() const { return choice(std::to_array<std::string_view>({"false", "true"})) == 1; }

std::vector<Field> Field::items() const {
  if (node_->bare && node_->text.find(',') != std::string::npos) {
    fail(quote(node_->text) + " has a comma; write a list as [a, b], or put one value in quotes");
  }
  if (node_->bare && node_->text.starts_with('-') && node_->text.find(" -") != std::string::npos) {
    fail(quote(node_->text) + " is one value; in a list, each dash needs a space after it");
  }
  if (!is(Value::Kind::list)) return {*this};
  std::vector<Field> items;
  items.reserve(node_->children.size());
  for (const auto& [key, value] : node_->children) items.emplace_back(key_, value->line, *value);
  return items;
}

std::vector<Field> Field::entries() const {
  expect(Value::Kind::map, "a map of key: value");
  std::vector<Field> entries;
  entries.reserve(node_->children.size());
  for (const auto& [key, value] : node_->children) entries.emplace_back(key->text, key->line, *value);
  return entries;
}

std::optional<Field> Field::find(std::string_view key) const {
  for (const Field& entry : entries()) {
    if (entry.key_ == key) return entry;
  }
  return std::nullopt;
}

void Field::allow_keys(Words known) const {
  for (const Field& entry : entries()) {
    if (std::ranges::find(known, entry.key_) != known.end() || entry.key_.starts_with("x-")) continue;
    entry.fail("unknown key " + quote(entry.key_) + " in " + quote(key_) + did_you_mean(entry.key_, known));
  }
}

}  // namespace weir::rules
