#include "server/http/http_session.hpp"

#include <string>

#include "text/words.hpp"
#include "wire/answer.hpp"

namespace weir::server::http {
namespace {

constexpr std::string_view retry_soon = "Retry-After: 1\r\n";

bool is_health_check(const Target& target) { return target.path == "/healthz" || target.path == "/readyz"; }

}  // namespace

std::size_t HttpSession::consume(std::string_view input) {
  // Some clients end a body with a line break that its length does not count. It starts no request.
  if (state() == State::idle && (input.front() == '\r' || input.front() == '\n')) return 1;
  enter(State::receiving);
  const bool in_header = !parser_.header_done();
  std::size_t used = 0;
  try {
    used = parser_.put(input);
  } catch (const TooManyBodies& error) {
    refuse(Status::unavailable, error.what(), retry_soon);
    return input.size();
  } catch (const BadRequest& error) {
    refuse(status_of(error), error.what());
    return input.size();
  }
  if (in_header && parser_.header_done()) {
    if (!admit()) return used;
    if (parser_.message().expects_continue && !parser_.done()) link_->output() += "HTTP/1.1 100 Continue\r\n\r\n";
  }
  if (parser_.done()) dispatch();
  return used;
}

bool HttpSession::admit() {
  const Message& message = parser_.message();
  const bool welcome = token_ == nullptr ? !message.has_origin
                                         : token_->matches(message.bearer) || token_->matches(message.weir_token);
  if (welcome || is_health_check(Target(message.target))) return true;
  if (token_ == nullptr) {
    // Any page that the user visits can make the browser post to loopback. The browser always says so.
    refuse(Status::forbidden, "a request with an Origin header comes from a web page, which needs a token");
  } else {
    refuse(Status::unauthorized, "the token is missing or wrong; send it as \"Authorization: Bearer TOKEN\"",
           "WWW-Authenticate: Bearer\r\n");
  }
  return false;
}

void HttpSession::dispatch() {
  const Target target(parser_.message().target);
  try {
    if (!is_health_check(target)) {
      handle(parser_.message(), target);
    } else if (expect_get()) {
      reply(Status::ok, "text/plain", "ok\n");
    }
  } catch (const std::exception& error) {
    reply_error(error);
  }
}

void HttpSession::interrupt(Interruption cause) {
  if (cause == Interruption::slow_client) {
    refuse(Status::request_timeout, "the request took too long to arrive");
  } else if (cause == Interruption::too_many_connections) {
    refuse(Status::unavailable, "the server has too many connections", retry_soon);
  } else if (state() == State::idle) {
    enter(State::finished);
  } else {
    refuse(Status::unavailable, "the server is shutting down", retry_soon);
  }
}

void HttpSession::refuse(Status status, std::string_view detail, std::string_view headers) {
  closing_ = true;
  reply_problem(status, detail, headers);
}

void HttpSession::reply(Status status, std::string_view type, std::string_view body, std::string_view headers) {
  const Message& message = parser_.message();
  const bool last = closing_ || !message.keep_alive;
  std::string& out = link_->output();
  out += "HTTP/1.1 ";
  out += status_text(status);
  out += "\r\nContent-Type: ";
  out += type;
  out += "\r\nContent-Length: ";
  wire::append_number(out, std::ssize(body));
  out += "\r\n";
  out += headers;
  if (last) {
    out += "Connection: close\r\n";
  } else if (message.http10) {
    out += "Connection: keep-alive\r\n";
  }
  out += "\r\n";
  if (message.method != Message::Method::head) out += body;
  parser_.reset();
  enter(last ? State::finished : State::idle);
}

void HttpSession::reply_problem(Status status, std::string_view detail, std::string_view headers) {
  std::string body;
  append_problem(body, status, detail);
  reply(status, "application/problem+json", body, headers);
}

void HttpSession::reply_error(const std::exception& error) {
  const Status status = status_of(error);
  reply_problem(status, error.what(), status == Status::unavailable ? retry_soon : "");
}

void HttpSession::reply_not_found(const Target& target, std::string_view hint) {
  reply_problem(Status::not_found, "there is nothing at " + detail::quote(target.path) + std::string(hint));
}

bool HttpSession::expect_post() {
  if (parser_.message().method == Message::Method::post) return true;
  reply_problem(Status::method_not_allowed, "this path takes POST", "Allow: POST\r\n");
  return false;
}

bool HttpSession::expect_get() {
  const Message::Method method = parser_.message().method;
  if (method == Message::Method::get || method == Message::Method::head) return true;
  reply_problem(Status::method_not_allowed, "this path takes GET", "Allow: GET, HEAD\r\n");
  return false;
}

}  // namespace weir::server::http
