#include "server/live_routes.hpp"

#include "routes/router.hpp"
#include "server/log.hpp"
#include "text/words.hpp"

namespace weir::server {

void LiveRoutes::replace(const Rules& rules) {
  router_.publish(rules.router ? rules.router : std::make_shared<routes::Router>());
  for (const std::string& warning : route_warnings(rules)) log::warn(warning);
}

std::vector<std::string> route_warnings(const Rules& rules) {
  std::vector<std::string> warnings;
  if (!rules.router) return warnings;
  for (const routes::Route& route : rules.router->routes) {
    if (!route.needs_release || route.forwarding) continue;
    warnings.push_back(route.origin + ": " + needs_release_message(route.policy));
  }
  return warnings;
}

std::string needs_release_message(const std::string& policy) {
  return "forward-auth cannot use the policy " + detail::quote(policy) +
         ": its concurrency limit or breaker needs a release, and a proxy never says when a request ends. Give the "
         "route an upstream and use --gateway, or acquire and release in the application";
}

}  // namespace weir::server
