#include "envoy/config.hpp"

#include "text/patterns.hpp"

namespace weir::envoy {
namespace {

const Node* child_for(const Node& parent, const Entry& entry) {
  if (parent.children.empty()) return nullptr;
  thread_local std::string joined;
  joined.assign(entry.key).append(1, '_').append(entry.value);
  if (const auto exact = parent.children.find(joined); exact != parent.children.end()) return exact->second.get();
  for (const Node* wildcard : parent.wildcards) {
    if (detail::glob_matches(wildcard->text, joined, detail::Wildcards::star_only)) return wildcard;
  }
  const auto any_value = parent.children.find(entry.key);
  return any_value == parent.children.end() ? nullptr : any_value->second.get();
}

}  // namespace

void append_key_part(std::string& key, std::string_view part) {
  key.append(std::to_string(part.size())).append(1, ':').append(part);
}

const Rule* Node::match(std::span<const Entry> entries, std::string& key) const {
  const Node* node = this;
  for (const Entry& entry : entries) {
    node = child_for(*node, entry);
    if (node == nullptr) return nullptr;
    if (node->shares_count) {
      key += '*';
      append_key_part(key, node->text);
    } else {
      append_key_part(key, entry.key);
      append_key_part(key, entry.value);
    }
  }
  return node->rule ? &*node->rule : nullptr;
}

}  // namespace weir::envoy
