#pragma once

#include <string>

#include "routes/forwarding.hpp"
#include "server/gateway/head.hpp"
#include "server/http/reply.hpp"
#include "weir/decision.hpp"

namespace weir::server::gateway {

/// The set reply if there is one, or else a page for a browser and the API's answer for anyone else.
void append_refusal(std::string& out, http::Framing framing, const Head& request, const Decision& decision,
                    const routes::SetReply* set_reply);

}  // namespace weir::server::gateway
