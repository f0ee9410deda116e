#include "cli/check_command.hpp"

#include <cstddef>
#include <iostream>

#include "server/live_routes.hpp"
#include "server/storage.hpp"
#include "weir/rules.hpp"

namespace weir::cli {

void check(const std::string& rules_file) {
  const Rules rules = load_rules(rules_file);
  server::redis_url(rules);
  for (const std::string& warning : server::route_warnings(rules)) std::cerr << "warning: " << warning << '\n';
  const std::size_t policies = rules.policies.size();
  std::size_t limits = 0;
  for (const Policy& policy : rules.policies) limits += policy.limits.size();
  std::cout << rules_file << ": ok, " << policies << (policies == 1 ? " policy, " : " policies, ") << limits
            << (limits == 1 ? " limit\n" : " limits\n");
}

}  // namespace weir::cli
