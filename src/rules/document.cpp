#include "rules/document.hpp"

#include <yaml-cpp/eventhandler.h>
#include <yaml-cpp/exceptions.h>
#include <yaml-cpp/parser.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <fstream>
#include <locale>
#include <sstream>
#include <system_error>
#include <unordered_map>
#include <utility>

#include "rules/environment.hpp"
#include "text/words.hpp"
#include "weir/error.hpp"

namespace weir::rules {
namespace {

using detail::quote;

int line_of(const YAML::Mark& mark) { return mark.line + 1; }

Fault too_deep(int line) {
  return {line, "lists and maps may nest " + std::to_string(max_depth) + " deep at most"};
}

Fault too_many_values(int line) {
  return {line,
          "a rules file may hold " + std::to_string(max_values) + " values at most, with its aliases expanded"};
}

/// Refuses a repeated key, and puts the entries that `<<` names in its place.
void settle_keys(Value& map) {
  std::unordered_map<std::string_view, int> lines;
  for (const auto& [key, value] : map.children) {
    if (const auto [first, fresh] = lines.emplace(key->text, key->line); !fresh) {
      throw Fault(key->line,
                  quote(key->text) + " is given twice; it is also on line " + std::to_string(first->second));
    }
  }
  if (!lines.contains("<<")) return;

  for (const Value::Child& child : std::exchange(map.children, {})) {
    if (child.key->text != "<<") {
      map.children.push_back(child);
      continue;
    }
    for (const auto& source : child.value->kind == Value::Kind::list ? child.value->children : std::vector{child}) {
      if (source.value->kind != Value::Kind::map)
        throw Fault(child.key->line, "\"<<\" takes a map or a list of maps");
      for (const Value::Child& merged : source.value->children) {
        if (lines.emplace(merged.key->text, merged.key->line).second) map.children.push_back(merged);
      }
    }
  }
}

/// An alias shares its node, so the tree stays small; the tally bounds the work of whoever walks it.
class Builder final : public YAML::EventHandler {
 public:
  Builder(std::deque<Value>& nodes, std::vector<const Value*>& roots, Dialect dialect)
      : nodes_(nodes), roots_(roots), dialect_(dialect) {}

  void OnDocumentStart(const YAML::Mark& mark) override {
    // yaml-cpp takes a comma outside any value for an empty document, again and again without moving on.
    if (std::exchange(document_start_, mark.pos) == mark.pos) {
      throw Fault(line_of(mark), "not valid YAML: look for a stray comma");
    }
    if (!nodes_.empty() && dialect_ == Dialect::weir) second_document_ = line_of(mark);
    anchored_.clear();
  }
  void OnDocumentEnd() override {}

  void OnNull(const YAML::Mark& mark, YAML::anchor_t anchor) override {
    if (second_document_ > 0) return;  // a closing `---` with nothing after it
    open(Value::Kind::null, mark, "?", anchor);
    close();
  }

  void OnScalar(const YAML::Mark& mark, const std::string& tag, YAML::anchor_t anchor,
                const std::string& text) override {
    const bool is_key = awaits_key();
    Value& node = open(Value::Kind::text, mark, tag, anchor);
    node.text = is_key || dialect_ == Dialect::foreign ? text : expand_environment(text, node.line);
    if (!is_utf8(node.text)) throw Fault(node.line, "this is not UTF-8 text; save the file as UTF-8");
    count({.bytes = node.text.size()}, node.line);
    close();
  }

  void OnAlias(const YAML::Mark& mark, YAML::anchor_t anchor) override {
    const auto found = anchored_.find(anchor);
    if (found == anchored_.end()) throw Fault(line_of(mark), "an alias cannot be inside its own anchor");
    count(found->second.size, line_of(mark));
    attach(*found->second.node);
  }

  void OnSequenceStart(const YAML::Mark& mark, const std::string& tag, YAML::anchor_t anchor,
                       YAML::EmitterStyle::value /*style*/) override {
    open(Value::Kind::list, mark, tag, anchor);
  }
  void OnSequenceEnd() override { close(); }

  void OnMapStart(const YAML::Mark& mark, const std::string& tag, YAML::anchor_t anchor,
                  YAML::EmitterStyle::value /*style*/) override {
    open(Value::Kind::map, mark, tag, anchor);
  }
  void OnMapEnd() override {
    settle_keys(*open_.back().node);
    close();
  }

  /// The line of the innermost list or map that has not ended.
  [[nodiscard]] int unclosed_line() const { return open_.empty() ? 1 : open_.back().node->line; }

 private:
  struct Tally {
    std::size_t values = 0;
    std::size_t bytes = 0;
  };
  struct Unfinished {
    Value* node;
    YAML::anchor_t anchor;
    Tally before;
    const Value* key = nullptr;
  };
  struct Anchored {
    const Value* node = nullptr;
    Tally size;
  };

  [[nodiscard]] bool awaits_key() const {
    return !open_.empty() && open_.back().node->kind == Value::Kind::map && open_.back().key == nullptr;
  }

  void count(Tally more, int line) {
    total_.values += more.values;
    total_.bytes += more.bytes;
    if (total_.values > max_values) throw too_many_values(line);
    if (total_.bytes > max_expanded_bytes) {
      throw Fault(line, "a rules file may hold " + std::to_string(max_expanded_bytes >> 20U) +
                            " MiB of text at most, with its aliases expanded");
    }
  }

  Value& open(Value::Kind kind, const YAML::Mark& mark, const std::string& tag, YAML::anchor_t anchor) {
    if (second_document_ > 0)
      throw Fault(second_document_, "a second YAML document starts here; a rules file holds one");
    const int line = line_of(mark);
    if (open_.size() > max_depth) throw too_deep(line);
    if (tag != "?" && tag != "!" && !tag.starts_with("tag:yaml.org,2002:")) {
      throw Fault(line, "unknown YAML tag " + quote(tag) + "; put a value that starts with ! in quotes");
    }
    Value& node = nodes_.emplace_back(Value{.kind = kind, .bare = tag == "?", .line = line});
    open_.push_back({.node = &node, .anchor = anchor, .before = total_});
    count({.values = 1}, line);
    return node;
  }

  void close() {
    const Unfinished done = open_.back();
    open_.pop_back();
    if (done.anchor != YAML::NullAnchor) {
      const Tally size{.values = total_.values - done.before.values, .bytes = total_.bytes - done.before.bytes};
      anchored_[done.anchor] = {.node = done.node, .size = size};
    }
    attach(*done.node);
  }

  void attach(const Value& node) {
    if (open_.empty()) return roots_.push_back(&node);
    Unfinished& parent = open_.back();
    if (!awaits_key()) {
      parent.node->children.push_back({.key = std::exchange(parent.key, nullptr), .value = &node});
    } else if (node.kind == Value::Kind::text) {
      parent.key = &node;
    } else {
      throw Fault(node.line, "a key must be a word; look for a stray comma, colon or bracket");
    }
  }

  std::deque<Value>& nodes_;
  std::vector<const Value*>& roots_;
  Dialect dialect_;
  std::vector<Unfinished> open_;
  std::unordered_map<YAML::anchor_t, Anchored> anchored_;
  Tally total_;
  int document_start_ = -1;
  int second_document_ = 0;  ///< its line
};

/// yaml-cpp tokenises a whole [...] or {...}, at hundreds of bytes a token, before Builder hears of any of it.
void check_size(std::string_view yaml) {
  if (yaml.size() > max_file_bytes) {
    throw Fault(0, "a rules file may be " + std::to_string(max_file_bytes >> 20U) + " MiB at most");
  }
  const auto starts_value = [](char letter) { return letter == '[' || letter == '{' || letter == ','; };
  if (std::cmp_greater(std::ranges::count_if(yaml, starts_value), max_values)) throw too_many_values(0);
}

/// yaml-cpp notices an unclosed quote only if no line break ends the text, and takes no lone CR for a line break.
std::string prepare(std::string_view yaml) {
  std::string text(yaml.substr(0, yaml.find_last_not_of(" \t\r\n") + 1));
  if (text.find('\0') != std::string::npos) return text;  // UTF-16, whose bytes are not characters
  for (std::size_t i = 0; i < text.size(); ++i) {
    if (text[i] == '\r' && text[i + 1] != '\n') text[i] = '\n';
  }
  return text;
}

Fault explain(const YAML::Exception& error, const Builder& builder) {
  const int line = line_of(error.mark);
  // After a colon, yaml-cpp quotes a piece of the file, which may be part of a password.
  const std::string cause = "not valid YAML: " + error.msg.substr(0, error.msg.find(": "));
  if (error.msg == YAML::ErrorMsg::END_OF_MAP_FLOW || error.msg == YAML::ErrorMsg::END_OF_SEQ_FLOW) {
    return {builder.unclosed_line(),
            "not valid YAML: a bracket opened here is not closed, or lacks a comma; between brackets, put "
            "\"${NAME}\" in quotes"};
  }
  if (error.msg.starts_with(YAML::ErrorMsg::UNKNOWN_ANCHOR) || error.msg == YAML::ErrorMsg::ALIAS_NOT_FOUND) {
    return {line, cause + "; put a glob that starts with * in quotes"};
  }
  if (error.msg.starts_with(YAML::ErrorMsg::INVALID_ESCAPE)) {
    return {line, cause + "; put a value that has a backslash in single quotes"};
  }
  if (error.msg == YAML::ErrorMsg::EOF_IN_SCALAR) return {line, "not valid YAML: a quote is never closed"};
  return {line, cause + "; indent, and follow each colon, with plain spaces (not tabs or no-break spaces)"};
}

}  // namespace

bool is_utf8(std::string_view text) {
  static const auto& utf8 = std::use_facet<std::codecvt<char32_t, char8_t, std::mbstate_t>>(std::locale::classic());
  const std::u8string bytes(text.begin(), text.end());
  std::mbstate_t state{};
  return std::cmp_equal(utf8.length(state, bytes.data(), bytes.data() + bytes.size(), bytes.size()), bytes.size());
}

std::string read_text(const std::filesystem::path& file) {
  std::ifstream stream(file, std::ios::binary);
  std::string yaml;
  std::array<char, 16384> chunk{};
  while (stream && yaml.size() <= max_file_bytes) {
    stream.read(chunk.data(), chunk.size());
    yaml.append(chunk.data(), stream.gcount());
  }
  if (stream.fail() && !stream.eof()) {
    const std::string cause = std::generic_category().message(errno);
    throw InvalidRule(detail::without_secrets(file.string()) + ": cannot read the rules: " + cause);
  }
  return yaml;
}

Document::Document(std::string_view yaml, Dialect dialect) {
  check_size(yaml);
  std::istringstream stream(prepare(yaml));
  Builder builder(nodes_, roots_, dialect);
  try {
    YAML::Parser parser(stream);
    while (parser.HandleNextDocument(builder)) {
    }
  } catch (const YAML::Exception& error) {
    throw explain(error, builder);
  }
  if (nodes_.empty()) nodes_.emplace_back();
}

}  // namespace weir::rules
