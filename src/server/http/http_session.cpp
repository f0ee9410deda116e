#include "server/http/http_session.hpp"

#include <string>
#include <utility>

#include "text/words.hpp"

namespace weir::server::http {
namespace {

bool is_health_check(const Target& target) { return target.path == "/healthz" || target.path == "/readyz"; }

}  // namespace

std::size_t HttpSession::consume(std::string_view input) {
  // Some clients end a body with a line break that its length does not count. It starts no request.
  if (reading_ == State::idle && (input.front() == '\r' || input.front() == '\n')) return 1;
  reading_ = State::receiving;
  const std::size_t used = parse(input);
  update_state();
  return used;
}

std::size_t HttpSession::parse(std::string_view input) {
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
    if (parser_.message().expects_continue && !parser_.done()) output() += "HTTP/1.1 100 Continue\r\n\r\n";
  }
  if (parser_.done()) dispatch();
  return used;
}

bool HttpSession::admit() {
  const Message& message = parser_.message();
  // A proxy passes on its client's Origin, so forward-auth has its own way to tell a web page.
  const bool welcome = token_ == nullptr ? !message.has_origin || message.forward_auth
                                         : token_->matches(message.bearer) || token_->matches(message.weir_token);
  if (welcome) return true;
  const Target target(message.target);
  if (is_health_check(target) || target.path == "/healthcheck" || is_open(message, target)) return true;
  if (token_ == nullptr) {
    // Any page that the user visits can make the browser post to loopback. The browser always says so.
    refuse(Status::forbidden, "a request with an Origin header comes from a web page, which needs a token");
  } else if (message.forward_auth) {
    // No challenge, since the proxy would pass it to a client who cannot meet it.
    refuse(Status::unauthorized,
           "the rate limiter's token is missing or wrong; the proxy sends it as X-Weir-Token");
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
      reply({Status::ok, "text/plain", "ok\n"});
    }
  } catch (const std::exception& error) {
    append_error_reply(output(), framing(), error);
    end_request();
  }
}

bool HttpSession::take_turn() {
  postponed_ = behind();
  return !postponed_;
}

void HttpSession::defer(std::unique_ptr<Job> job, bool alone) {
  job->frame(framing());
  backlog_.add(std::move(job), alone);
  end_request();
  write_ready();
}

void HttpSession::write_ready() {
  if (backlog_.write_ready(link_->output())) reading_ = State::finished;
}

void HttpSession::catch_up() {
  write_ready();
  if (!interruption_) {
    if (!behind() && std::exchange(postponed_, false)) dispatch();
  } else if (backlog_.first_is_waiting()) {
    backlog_.clear();
    reading_ = State::receiving;  // an answer is owed
  }
  if (interruption_ && !behind() && reading_ != State::finished) stop(*interruption_);
  update_state();
}

void HttpSession::interrupt(Interruption cause) {
  interruption_ = cause;
  catch_up();
}

void HttpSession::update_state() {
  if (!behind()) return enter(reading_);
  enter(backlog_.state(reading_ != State::finished && !postponed_ && !interruption_));
}

void HttpSession::stop(Interruption cause) {
  if (cause == Interruption::slow_client) {
    refuse(Status::request_timeout, "the request took too long to arrive");
  } else if (cause == Interruption::too_many_connections) {
    refuse(Status::unavailable, "the server has too many connections", retry_soon);
  } else if (reading_ == State::idle) {
    reading_ = State::finished;
  } else {
    refuse(Status::unavailable, "the server is shutting down", retry_soon);
  }
}

void HttpSession::refuse(Status status, std::string_view detail, std::string_view headers) {
  closing_ = true;
  reply_problem(status, detail, headers);
}

Framing HttpSession::framing() const {
  const Message& message = parser_.message();
  return {.last = closing_ || !message.keep_alive,
          .http10 = message.http10,
          .head = message.method == Message::Method::head};
}

void HttpSession::end_request() {
  reading_ = framing().last ? State::finished : State::idle;
  parser_.reset();
}

void HttpSession::reply(const Response& response) {
  append_reply(output(), framing(), response);
  end_request();
}

void HttpSession::reply_problem(Status status, std::string_view detail, std::string_view headers) {
  append_problem_reply(output(), framing(), status, detail, headers);
  end_request();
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
