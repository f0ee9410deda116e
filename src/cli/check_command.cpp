#include "cli/check_command.hpp"

#include <cstddef>
#include <iostream>
#include <vector>

#include "envoy/config_files.hpp"
#include "envoy/service.hpp"
#include "server/live_routes.hpp"
#include "server/storage.hpp"
#include "weir/rules.hpp"

namespace weir::cli {
namespace {

std::vector<Policy> check_rules(const std::string& rules_file) {
  const Rules rules = load_rules(rules_file);
  server::redis_url(rules);
  for (const std::string& warning : server::route_warnings(rules)) std::cerr << "warning: " << warning << '\n';
  const std::size_t policies = rules.policies.size();
  std::size_t limits = 0;
  for (const Policy& policy : rules.policies) limits += policy.limits.size();
  std::cout << rules_file << ": ok, " << policies << (policies == 1 ? " policy, " : " policies, ") << limits
            << (limits == 1 ? " limit\n" : " limits\n");
  return rules.policies;
}

void check_envoy_config(const std::string& path, const std::vector<Policy>& policies) {
  envoy::Domains all{.imported = std::make_shared<envoy::Config>(envoy::ConfigFiles::read(path).parse())};
  all.set_policies(policies);
  for (const auto& warnings : {all.imported->warnings, all.clashes()}) {
    for (const std::string& warning : warnings) std::cerr << "warning: " << warning << '\n';
  }
  const std::size_t domains = all.imported->domains.size();
  const std::size_t limits = all.imported->rules;
  std::cout << path << ": ok, " << domains << (domains == 1 ? " domain, " : " domains, ") << limits
            << (limits == 1 ? " limit\n" : " limits\n");
}

}  // namespace

void check(const std::string& rules_file, const std::string& envoy_config) {
  const std::vector<Policy> policies = rules_file.empty() ? std::vector<Policy>{} : check_rules(rules_file);
  if (!envoy_config.empty()) check_envoy_config(envoy_config, policies);
}

}  // namespace weir::cli
