#pragma once

// An engine's explanation, with what only the rules can add: the routes, and why each limit and override applies or
// does not. No report quotes the values in a condition, since they may be secrets.

#include <string>

#include "routes/router.hpp"
#include "server/explain/question.hpp"

namespace weir::server::explain {

struct Setting {
  Engine& engine;
  const Rules& rules;
  Source source;
};

/// Both give JSON, and throw as the engine and the router do.
std::string report_request(const Request& request, const Setting& setting);
std::string report_visit(const routes::Router& router, const routes::Visit& visit, const Setting& setting);

}  // namespace weir::server::explain
