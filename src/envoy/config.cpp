#include "envoy/config.hpp"

#include "text/patterns.hpp"

namespace weir::envoy {
namespace {

const Node* child_for(const Node& parent, const Entry& entry) {
  if (parent.children.empty()) return nullptr;
  thread_local std::string joined;
  joined.assign(entry.key).append(1, '_').append(entry.value);
  if (const auto exact = parent.children.find(joined); exact != parent.children.end()) return exact->second.get();
  const auto matches = [&](std::size_t place) {
    return detail::glob_matches(parent.wildcards[place]->text, joined, detail::Wildcards::star_only);
  };
  const auto text_of = [](int /*field*/) { return std::string_view(joined); };
  if (const auto wild = parent.wildcard_index.first(text_of, matches)) return parent.wildcards[*wild];
  const auto any_value = parent.children.find(entry.key);
  return any_value == parent.children.end() ? nullptr : any_value->second.get();
}

}  // namespace

void append_key_part(std::string& key, std::string_view part) {
  key.append(std::to_string(part.size())).append(1, ':').append(part);
}

void Node::index_wildcards() {
  std::vector<detail::GlobIndex::Entry> entries;
  entries.reserve(wildcards.size());
  for (const Node* wildcard : wildcards) entries.push_back({entries.size(), {{0, wildcard->text}}});
  wildcard_index = detail::GlobIndex(entries);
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
