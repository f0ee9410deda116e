#pragma once

// envoyproxy/ratelimit's configuration: a tree of descriptors for each domain.

#include <cstddef>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "envoy/messages.hpp"
#include "text/glob_index.hpp"

namespace weir::envoy {

struct TextHash {
  using is_transparent = void;
  std::size_t operator()(std::string_view text) const { return std::hash<std::string_view>{}(text); }
};
template <class Value>
using ByName = std::unordered_map<std::string, Value, TextHash, std::equal_to<>>;

struct Rule {
  Rate rate;
  bool unlimited = false;
  bool shadow = false;
  bool quota = false;
  std::string name;
  std::string label;  ///< in metrics: its name, or else the path to its descriptor
  std::vector<std::string> replaces;
  std::shared_ptr<const Metadata> metadata;
};

struct Node {
  std::string text;  ///< `key_value`, or the key alone if any value will do
  std::string origin;
  bool shares_count = false;  ///< among all the values that match
  std::optional<Rule> rule;

  ByName<std::unique_ptr<Node>> children;
  std::vector<const Node*> wildcards;  ///< those children that have one, in the file's order
  detail::GlobIndex wildcard_index;

  /// Call it once the children are all there.
  void index_wildcards();
  /// The rule for a descriptor, if there is one. It appends to `key` what names the descriptor's count.
  const Rule* match(std::span<const Entry> entries, std::string& key) const;
};

/// Appends a part of a count's name. Different lists of parts never give the same text.
void append_key_part(std::string& key, std::string_view part);

struct ConfigFile {
  std::string name;
  std::string text;
  bool operator==(const ConfigFile&) const = default;
};

struct Config {
  ByName<Node> domains;
  std::size_t rules = 0;
  std::vector<std::string> warnings;
};

/// Throws InvalidRule, whose message begins "FILE:LINE: ".
Config parse_config(std::span<const ConfigFile> files);

}  // namespace weir::envoy
