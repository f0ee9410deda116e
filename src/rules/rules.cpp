#include "weir/rules.hpp"

#include <array>

#include "rules/alert_reader.hpp"
#include "rules/document.hpp"
#include "rules/field.hpp"
#include "rules/policy_reader.hpp"
#include "rules/route_reader.hpp"
#include "rules/store_reader.hpp"
#include "text/words.hpp"

namespace weir {
namespace {

using namespace std::string_view_literals;
using rules::Field;
using rules::Value;

Rules read_rules(const Value& root, std::string_view origin) {
  if (root.kind == Value::Kind::null) throw rules::Fault(1, "the file is empty; it needs \"policies\"");
  const Field file("the rules file", root.line, root);
  Rules result;
  rules::read_store(file, origin, result);
  file.allow_keys(
      std::array{"policies"sv, "store"sv, "memory"sv, "redis"sv, "routes"sv, "trusted_proxies"sv, "alerts"sv});

  const auto policies = file.find("policies");
  if (!policies) file.fail("the file has no \"policies\"");
  for (const Field& entry : policies->entries()) result.policies.push_back(rules::read_policy(entry));
  if (result.policies.empty()) policies->fail("\"policies\" is empty");
  rules::read_routes(file, origin, result);
  rules::read_alerts(file, origin, result);
  return result;
}

}  // namespace

Rules parse_rules(std::string_view yaml, std::string_view origin) {
  try {
    return read_rules(rules::Document(yaml).root(), origin);
  } catch (const rules::Fault& fault) {
    throw InvalidRule(rules::place(origin, fault.line()) + ": " + fault.what());
  }
}

Rules load_rules(const std::filesystem::path& file) { return parse_rules(rules::read_text(file), file.string()); }

}  // namespace weir
