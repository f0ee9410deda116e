#include "server/admin/seals.hpp"

#include <algorithm>
#include <functional>
#include <set>
#include <string>
#include <utility>

#include "server/admin/secrets.hpp"
#include "text/words.hpp"

namespace weir::server::admin {
namespace {

using namespace std::string_view_literals;
using rules::Fault;
using rules::Value;

/// A key or a value, and where it is.
struct Scalar {
  const Value& node;
  std::string_view path;  ///< each key that leads to it, after a NUL; a list's is empty. For a key, "key"
  int key_line;
};
using ScalarVisitor = std::function<void(const Scalar&)>;

void walk(const Value& node, std::string& path, int key_line, const ScalarVisitor& visit) {
  if (node.kind == Value::Kind::text) visit({node, path, key_line});
  const std::size_t length = path.size();
  for (const auto& [key, value] : node.children) {
    if (key != nullptr) visit({*key, "key", key->line});
    (path += '\0') += key == nullptr ? "" : key->text;
    walk(*value, path, key == nullptr ? key_line : key->line, visit);
    path.resize(length);
  }
}

void each_scalar(const Value& root, const ScalarVisitor& visit) {
  std::string path;
  walk(root, path, root.line, visit);
}

bool has_variable(std::string_view text) {
  for (std::size_t at = text.find("${"); at != std::string_view::npos; at = text.find("${", at + 2)) {
    if (at == 0 || text[at - 1] != '$') return true;
  }
  return false;
}

/// Empty if it is not.
std::string_view why_sealed(const Scalar& scalar) {
  if (scalar.node.text.find(hidden_mark) != std::string::npos) {
    return "a hidden value cannot be moved or partly changed; type all of it in its place";
  }
  if (has_variable(scalar.node.text)) {
    return "a value with an environment variable can be added, moved or changed only in the file itself";
  }
  return scalar.path.ends_with("_file") ? "the name of a file can be changed only in the rules file itself" : "";
}

/// Equal for equal values. It leaves out the keys of this map that `skip` picks.
std::string fingerprint(const Value& node, bool (*skip)(std::string_view) = nullptr) {
  std::string text = std::to_string(node.text.size()) + static_cast<char>('a' + static_cast<int>(node.kind));
  text += node.text;
  for (const auto& [key, value] : node.children) {
    if (key != nullptr && skip != nullptr && skip(key->text)) continue;
    if (key != nullptr) text += fingerprint(*key);
    text += fingerprint(*value);
  }
  return text += ';';
}

const Value* child_named(const Value& map, std::string_view name) {
  for (const auto& [key, value] : map.children) {
    if (key != nullptr && key->text == name) return value;
  }
  return nullptr;
}

const Value* webhook_of(const Value& root) {
  const Value* alerts = child_named(root, "alerts");
  return alerts == nullptr ? nullptr : child_named(*alerts, "webhook");
}

/// A token that the editor cannot see must not follow the webhook to another host.
void check_webhook(const Value& before, const Value& after) {
  const Value* webhook = webhook_of(after);
  const Value* token = webhook == nullptr ? nullptr : child_named(*webhook, "token");
  if (token == nullptr || why_sealed({*token, {}, 0}).empty()) return;
  if (const Value* old = webhook_of(before); old != nullptr && fingerprint(*old) == fingerprint(*webhook)) return;
  throw Fault(token->line, "to change the webhook here, type its token too");
}

/// Visits each route that has an upstream, and each source of an attribute.
void each_reach(const Value& root, const std::function<void(const std::string&, int line)>& visit) {
  const Value* routes = child_named(root, "routes");
  if (routes == nullptr) return;
  const auto only_limits = [](std::string_view key) { return key == "policy" || key == "attrs" || key == "wait"; };
  // A lone route needs no list around it.
  const std::vector<Value::Child> lone{{nullptr, routes}};
  for (const auto& [none, route] : routes->kind == Value::Kind::list ? routes->children : lone) {
    if (child_named(*route, "upstream") != nullptr) visit(fingerprint(*route, only_limits), route->line);
    const Value* attrs = child_named(*route, "attrs");
    if (attrs == nullptr) continue;
    for (const auto& [name, source] : attrs->children) visit(fingerprint(*source), source->line);
  }
}

}  // namespace

bool is_shared_section(std::string_view key) {
  return key == "policies" || key == "routes" || key.starts_with("x-");
}

void check_hidden(const Value& root) {
  each_scalar(root, [](const Scalar& scalar) {
    const std::string_view text = scalar.node.text;
    const std::size_t mark = text.find("://");
    const bool webhook = scalar.path.starts_with("\0alerts\0webhook"sv);
    const bool is_mark = text.starts_with(hidden_mark) && text.find('>') == text.size() - 1;
    const bool shown_token = webhook && scalar.path.ends_with("token") && !is_mark && !is_lone_variable(text);
    if (shown_token || (mark != std::string_view::npos && is_secret(text.substr(mark + 3), webhook))) {
      throw Fault(scalar.node.line,
                  "this secret cannot be hidden; write it beside its key, with no alias, space or backslash");
    }
  });
}

void check_edit(const Value& before, const rules::Document& after) {
  std::set<std::pair<std::string, std::string>> known;
  each_scalar(before, [&](const Scalar& scalar) {
    if (!why_sealed(scalar).empty()) known.emplace(scalar.path, scalar.node.text);
  });
  std::set<const Value*> kept;
  each_scalar(after.root(), [&](const Scalar& scalar) {
    const std::string_view cause = why_sealed(scalar);
    if (cause.empty()) return;
    if (!known.contains({std::string(scalar.path), scalar.node.text})) {
      throw Fault(std::max(scalar.key_line, scalar.node.line), std::string(cause));
    }
    kept.insert(&scalar.node);
  });
  // What a merge key loses to the map's own entry is not in the tree, but its variables are looked up.
  for (const Value& node : after.nodes()) {
    const std::string_view cause = why_sealed({node, {}, node.line});
    if (!cause.empty() && !kept.contains(&node)) throw Fault(node.line, std::string(cause));
  }
  check_webhook(before, after.root());
}

void check_publication(const Value& before, const Value& after) {
  if (fingerprint(before, is_shared_section) != fingerprint(after, is_shared_section)) {
    throw Fault(0, "published rules may change only \"policies\" and \"routes\"");
  }
  std::set<std::string> known;
  each_reach(before, [&](const std::string& reach, int /*line*/) { known.insert(reach); });
  each_reach(after, [&](const std::string& reach, int line) {
    if (known.contains(reach)) return;
    throw Fault(line, "published rules cannot add a source for an attribute, or change what goes to an upstream");
  });
}

bool has_variable_on(const Value& root, int line) {
  bool found = false;
  each_scalar(root, [&](const Scalar& scalar) {
    found = found || ((scalar.node.line == line || scalar.key_line == line) && has_variable(scalar.node.text));
  });
  return found;
}

}  // namespace weir::server::admin
