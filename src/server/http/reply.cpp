#include "server/http/reply.hpp"

#include <algorithm>
#include <chrono>

#include "server/shortage.hpp"
#include "wire/answer.hpp"
#include "wire/pen.hpp"

namespace weir::server::http {
namespace {

using std::chrono::seconds;
using wire::Pen;

std::int64_t whole_seconds(Duration length) { return std::chrono::ceil<seconds>(length).count(); }

bool stands_for_itself(char letter) {
  return letter >= ' ' && letter <= '~' && letter != '%' && letter != '"' && letter != '\\';
}

/// As a structured field's string holds it.
[[gnu::cold]] std::string escaped_name(std::string_view name) {
  std::string escaped;
  for (const char letter : wire::percent_encoded(name)) {
    if (letter == '"' || letter == '\\') escaped += '\\';
    escaped += letter;
  }
  return escaped;
}

Pen& write_length(Pen& pen, std::uint64_t length) {
  return pen.text("Content-Length: ").number(static_cast<std::int64_t>(length)).text("\r\n");
}

Pen& write_head_end(Pen& pen, Framing framing) {
  if (framing.last) {
    pen.text("Connection: close\r\n");
  } else if (framing.http10) {
    pen.text("Connection: keep-alive\r\n");
  }
  return pen.text("\r\n");
}

}  // namespace

void append_content_length(std::string& out, std::uint64_t length) {
  Pen pen(out);
  write_length(pen, length).flush();
}

void end_head(std::string& out, Framing framing) {
  Pen pen(out);
  write_head_end(pen, framing).flush();
}

void append_reply(std::string& out, Framing framing, const Response& response) {
  Pen pen(out);
  pen.text("HTTP/1.1 ").text(status_text(response.status));
  pen.text("\r\nContent-Type: ").text(response.type).text("\r\n");
  write_length(pen, response.body.size()).text(response.headers);
  write_head_end(pen, framing);
  if (!framing.head) pen.text(response.body);
  pen.flush();
}

void append_problem_reply(std::string& out, Framing framing, Status status, std::string_view detail,
                          std::string_view headers) {
  std::string body;
  append_problem(body, status, detail);
  append_reply(out, framing, {status, "application/problem+json", body, headers});
}

void append_error_reply(std::string& out, Framing framing, const std::exception& error) {
  const Status status = status_of(error);
  append_problem_reply(out, framing, status, cause_of(error), status == Status::unavailable ? retry_soon : "");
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
  if (dynamic_cast<const std::bad_alloc*>(&error) != nullptr) return Status::unavailable;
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
  wire::append_number(out, static_cast<int>(status));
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
  Pen pen(out);
  if (retry) pen.text("Retry-After: ").number(retry_after).text("\r\n");
  if (const LimitInfo* limit = decision.limit()) {
    const bool slots = limit->kind == Algorithm::Kind::concurrency;
    const bool plain = std::ranges::all_of(limit->name, stands_for_itself);
    const std::string escaped = plain ? std::string() : escaped_name(limit->name);
    const std::string_view name = plain ? std::string_view(limit->name) : escaped;

    pen.text("RateLimit: \"").text(name).text("\";r=").number(decision.remaining());
    // Retry-After may not point earlier than this.
    if (!slots) pen.text(";t=").number(retry ? retry_after : whole_seconds(decision.reset_after()));
    pen.text("\r\nRateLimit-Policy: \"").text(name).text("\";q=").number(limit->count);
    if (slots) {
      pen.text(R"(;qu="concurrent-requests")");
    } else if (limit->period > Duration::zero() && limit->period % seconds{1} == Duration::zero()) {
      pen.text(";w=").number(whole_seconds(limit->period));
    }
    pen.text("\r\n");
  }
  pen.flush();
}

}  // namespace weir::server::http
