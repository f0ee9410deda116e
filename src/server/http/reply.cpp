#include "server/http/reply.hpp"

#include <algorithm>
#include <chrono>

#include "wire/answer.hpp"

namespace weir::server::http {
namespace {

using std::chrono::seconds;
using wire::append_number;

std::int64_t whole_seconds(Duration length) { return std::chrono::ceil<seconds>(length).count(); }

/// A structured field's string holds only printable ASCII, so the rest is percent-encoded.
void append_name(std::string& out, std::string_view name) {
  out += '"';
  for (const char letter : name) {
    const auto byte = static_cast<unsigned char>(letter);
    if (byte < ' ' || byte > '~' || letter == '%') {
      constexpr std::string_view digits = "0123456789ABCDEF";
      out += {'%', digits[byte >> 4U], digits[byte & 15U]};
    } else {
      if (letter == '"' || letter == '\\') out += '\\';
      out += letter;
    }
  }
  out += '"';
}

}  // namespace

void append_content_length(std::string& out, std::uint64_t length) {
  out += "Content-Length: ";
  append_number(out, static_cast<std::int64_t>(length));
  out += "\r\n";
}

void end_head(std::string& out, Framing framing) {
  if (framing.last) {
    out += "Connection: close\r\n";
  } else if (framing.http10) {
    out += "Connection: keep-alive\r\n";
  }
  out += "\r\n";
}

void append_reply(std::string& out, Framing framing, const Response& response) {
  out += "HTTP/1.1 ";
  out += status_text(response.status);
  out += "\r\nContent-Type: ";
  out += response.type;
  out += "\r\n";
  append_content_length(out, response.body.size());
  out += response.headers;
  end_head(out, framing);
  if (!framing.head) out += response.body;
}

void append_problem_reply(std::string& out, Framing framing, Status status, std::string_view detail,
                          std::string_view headers) {
  std::string body;
  append_problem(body, status, detail);
  append_reply(out, framing, {status, "application/problem+json", body, headers});
}

void append_error_reply(std::string& out, Framing framing, const std::exception& error) {
  const Status status = status_of(error);
  append_problem_reply(out, framing, status, error.what(), status == Status::unavailable ? retry_soon : "");
}

Status status_of(const Decision& decision) {
  switch (decision.reason()) {
    case Reason::none:
      return Status::ok;
    case Reason::blocked:
      return Status::forbidden;
    case Reason::breaker_open:
    case Reason::overload:
    case Reason::store_down:
    case Reason::cancelled:
      return Status::unavailable;
    case Reason::never:
    case Reason::paused:
    case Reason::rate:
    case Reason::busy:
      break;
  }
  return Status::too_many_requests;
}

Status status_of(const std::exception& error) {
  if (dynamic_cast<const UnknownPolicy*>(&error) != nullptr) return Status::not_found;
  if (dynamic_cast<const TooLarge*>(&error) != nullptr) return Status::too_large;
  if (dynamic_cast<const BadRequest*>(&error) != nullptr) return Status::bad_request;
  if (dynamic_cast<const StoreFull*>(&error) != nullptr) return Status::unavailable;
  if (dynamic_cast<const StoreDown*>(&error) != nullptr) return Status::unavailable;
  return Status::internal_error;
}

std::string_view status_text(Status status) {
  // clang-format off
  switch (status) {
    case Status::ok:                 return "200 OK";
    case Status::bad_request:        return "400 Bad Request";
    case Status::unauthorized:       return "401 Unauthorized";
    case Status::forbidden:          return "403 Forbidden";
    case Status::not_found:          return "404 Not Found";
    case Status::method_not_allowed: return "405 Method Not Allowed";
    case Status::request_timeout:    return "408 Request Timeout";
    case Status::conflict:           return "409 Conflict";
    case Status::too_large:          return "413 Content Too Large";
    case Status::too_many_requests:  return "429 Too Many Requests";
    case Status::header_too_large:   return "431 Request Header Fields Too Large";
    case Status::bad_gateway:        return "502 Bad Gateway";
    case Status::unavailable:        return "503 Service Unavailable";
    case Status::gateway_timeout:    return "504 Gateway Timeout";
    case Status::internal_error:     break;
  }
  // clang-format on
  return "500 Internal Server Error";
}

void append_problem(std::string& out, Status status, std::string_view detail) {
  out += R"({"status":)";
  append_number(out, static_cast<int>(status));
  out += R"(,"title":)";
  wire::append_string(out, status_text(status).substr(std::string_view("200 ").size()));
  out += R"(,"detail":)";
  wire::append_string(out, detail);
  out += '}';
}

std::int64_t retry_seconds(const Decision& decision) {
  return std::max<std::int64_t>(whole_seconds(decision.retry_after()), 1);
}

void append_limit_headers(std::string& out, const Decision& decision) {
  const Reason reason = decision.reason();
  const bool retry = reason == Reason::rate || reason == Reason::paused || reason == Reason::overload ||
                     reason == Reason::store_down || reason == Reason::breaker_open;
  const std::int64_t retry_after = retry_seconds(decision);
  if (retry) {
    out += "Retry-After: ";
    append_number(out, retry_after);
    out += "\r\n";
  }
  const LimitInfo* limit = decision.limit();
  if (limit == nullptr) return;
  const bool slots = limit->kind == Algorithm::Kind::concurrency;

  out += "RateLimit: ";
  append_name(out, limit->name);
  out += ";r=";
  append_number(out, decision.remaining());
  if (!slots) {
    out += ";t=";  // Retry-After may not point earlier than this
    append_number(out, retry ? retry_after : whole_seconds(decision.reset_after()));
  }

  out += "\r\nRateLimit-Policy: ";
  append_name(out, limit->name);
  out += ";q=";
  append_number(out, limit->count);
  if (slots) {
    out += R"(;qu="concurrent-requests")";
  } else if (limit->period > Duration::zero() && limit->period % seconds{1} == Duration::zero()) {
    out += ";w=";
    append_number(out, whole_seconds(limit->period));
  }
  out += "\r\n";
}

}  // namespace weir::server::http
