#pragma once

#include <string>

#include "server/http/reply.hpp"
#include "server/unsent_tickets.hpp"
#include "weir/engine.hpp"

namespace weir::server::http {

inline constexpr std::string_view json_type = "application/json";

/// Room for a Response's text.
struct Draft {
  std::string headers;
  std::string body;
};
/// This thread's own, emptied.
Draft& blank_draft();

/// `lease` is as Engine::lease_of() gives it.
using DecisionResponder = Response (*)(const Decision&, Duration lease);

// A Response from these lasts until this thread asks for the next.
Response decision_response(const Decision& decision, Duration lease);
Response ok_response(bool ok);
Response charge_response(const Decision& decision);

void append_decision(std::string& out, const Decision& decision, Duration lease = {});

}  // namespace weir::server::http
