#include "weir/rules.hpp"

#include <array>
#include <cerrno>
#include <fstream>
#include <system_error>

#include "rules/document.hpp"
#include "rules/field.hpp"
#include "rules/policy_reader.hpp"
#include "text/units.hpp"

namespace weir {
namespace {

using namespace std::string_view_literals;
using rules::Field;
using rules::Value;

/// No message quotes the value, since a URL may hold a password.
void check_store(const Field& store) {
  if (detail::same_word(store.text(), "memory")) return;
  if (detail::same_word(store.text().substr(0, 5), "redis")) {
    store.fail("a Redis store is not supported by this version of weir");
  }
  store.fail("unknown store; did you mean \"memory\"?");
}

MemoryOptions read_memory(const Field& field) {
  field.allow_keys(std::array{"max_keys"sv, "max_bytes"sv});
  MemoryOptions memory;
  if (const auto keys = field.find("max_keys")) {
    memory.max_keys = keys->parse(detail::parse_count);
    if (memory.max_keys == 0) keys->fail("max_keys must be 1 or more");
  }
  if (const auto bytes = field.find("max_bytes")) {
    memory.max_bytes = bytes->parse(detail::parse_memory_cap);
  }
  return memory;
}

Rules read_rules(const Value& root) {
  if (root.kind == Value::Kind::null) throw rules::Fault(1, "the file is empty; it needs \"policies\"");
  const Field file("the rules file", root.line, root);
  file.allow_keys(std::array{"policies"sv, "store"sv, "memory"sv}, std::array{"routes"sv, "trusted_proxies"sv});

  Rules result;
  if (const auto store = file.find("store")) check_store(*store);
  if (const auto memory = file.find("memory")) result.memory = read_memory(*memory);

  const auto policies = file.find("policies");
  if (!policies) file.fail("the file has no \"policies\"");
  for (const Field& entry : policies->entries()) result.policies.push_back(rules::read_policy(entry));
  if (result.policies.empty()) policies->fail("\"policies\" is empty");
  return result;
}

}  // namespace

Rules parse_rules(std::string_view yaml, std::string_view origin) {
  try {
    return read_rules(rules::Document(yaml).root());
  } catch (const rules::Fault& fault) {
    const std::string line = fault.line() > 0 ? ":" + std::to_string(fault.line()) : "";
    throw InvalidRule(std::string(origin) + line + ": " + fault.what());
  }
}

Rules load_rules(const std::filesystem::path& file) {
  std::ifstream stream(file, std::ios::binary);
  std::string yaml;
  std::array<char, 16384> chunk{};
  while (stream && yaml.size() <= rules::max_file_bytes) {
    stream.read(chunk.data(), chunk.size());
    yaml.append(chunk.data(), stream.gcount());
  }
  if (stream.fail() && !stream.eof()) {
    throw InvalidRule(file.string() + ": cannot read the rules: " + std::generic_category().message(errno));
  }
  return parse_rules(yaml, file.string());
}

}  // namespace weir
