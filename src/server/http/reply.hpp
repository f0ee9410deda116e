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
  too_large = 413,
  too_many_requests = 429,
  internal_error = 500,
  unavailable = 503
};

Status status_of(const Decision& decision);
Status status_of(const std::exception& error);

/// Such as "200 OK".
std::string_view status_text(Status status);
/// The body of an error, as RFC 9457 has it.
void append_problem(std::string& out, Status status, std::string_view detail);
/// Retry-After, RateLimit and RateLimit-Policy, as far as they apply.
void append_limit_headers(std::string& out, const Decision& decision);

}  // namespace weir::server::http
