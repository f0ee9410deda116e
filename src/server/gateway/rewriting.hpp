#pragma once

// Messages as the gateway sends them on. Their framing is always its own.

#include <cstddef>
#include <string>
#include <string_view>

#include "routes/router.hpp"
#include "server/gateway/head.hpp"
#include "server/gateway/intake.hpp"

namespace weir::server::gateway {

void append_request_head(std::string& out, const Head& request, const Intake& intake, const routes::Route& route,
                         const routes::Upstream& upstream);

void append_status_line(std::string& out, int status, std::string_view reason);
/// All but the Connection header and the empty line.
void append_response_head(std::string& out, const Head& response, Delimiter delimiter);

/// These go around each piece of a body's data.
void begin_piece(std::string& out, std::size_t size, Delimiter delimiter);
void end_piece(std::string& out, std::size_t size, Delimiter delimiter);
/// `route` is given for a request, whose trailers may not stand in for the headers that it was routed by.
void end_body(std::string& out, const Head& message, Delimiter delimiter, const routes::Route* route = nullptr);

inline constexpr std::string_view websocket_headers = "Connection: Upgrade\r\nUpgrade: websocket\r\n";

}  // namespace weir::server::gateway
