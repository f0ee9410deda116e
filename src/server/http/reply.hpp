#pragma once

#include <cstdint>
#include <exception>
#include <string>
#include <string_view>

#include "weir/decision.hpp"

namespace weir::server::http {

enum class Status : std::uint16_t {
  ok = 200,
  bad_request = 400,
  unauthorized = 401,
  forbidden = 403,
  not_found = 404,
  method_not_allowed = 405,
  request_timeout = 408,
  conflict = 409,
  too_large = 413,
  too_many_requests = 429,
  header_too_large = 431,
  internal_error = 500,
  bad_gateway = 502,
  unavailable = 503,
  gateway_timeout = 504
};

/// A reply's content. It views its text.
struct Response {
  Status status;
  std::string_view type;
  std::string_view body;
  std::string_view headers{};
};

/// What a request, or the connection, asks of the form of a reply.
struct Framing {
  bool last = false;  ///< the connection closes after it
  bool http10 = false;
  bool head = false;
};

inline constexpr std::string_view retry_soon = "Retry-After: 1\r\n";

void append_content_length(std::string& out, std::uint64_t length);
/// The Connection header, if one is needed, and the empty line.
void end_head(std::string& out, Framing framing);
void append_reply(std::string& out, Framing framing, const Response& response);
void append_problem_reply(std::string& out, Framing framing, Status status, std::string_view detail,
                          std::string_view headers);
void append_error_reply(std::string& out, Framing framing, const std::exception& error);

/// For a request that could wait. Those who are shed from a full queue would fill the listener if they stayed.
inline bool gives_up_connection(const Decision& decision) { return decision.reason() == Reason::overload; }

Status status_of(const Decision& decision);
Status status_of(const std::exception& error);

/// Such as "200 OK".
std::string_view status_text(Status status);
/// The body of an error, as RFC 9457 has it.
void append_problem(std::string& out, Status status, std::string_view detail);
/// What Retry-After says: rounded up, and never 0.
std::int64_t retry_seconds(const Decision& decision);
/// Retry-After, RateLimit and RateLimit-Policy, as far as they apply.
void append_limit_headers(std::string& out, const Decision& decision);

}  // namespace weir::server::http
