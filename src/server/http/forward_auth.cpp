#include "server/http/forward_auth.hpp"

#include <algorithm>
#include <string>
#include <vector>

#include "routes/text.hpp"
#include "server/http/target.hpp"
#include "server/live_routes.hpp"
#include "server/log.hpp"
#include "text/units.hpp"

namespace weir::server::http {
namespace {

using detail::same_word;
using routes::take_until;
using Kind = routes::Source::Kind;

constexpr std::string_view text_type = "text/plain; charset=utf-8";

/// Of a mistake in the set-up, which every request may provoke.
void complain(std::string_view event, const std::string& message) {
  log::write(log::rare(event, log::Level::error), "/v1/auth: " + message);
}

/// What the proxy says of the request, and the request's own headers.
struct Forwarded {
  explicit Forwarded(std::string_view lines) {
    constexpr std::size_t usual_headers = 24;
    headers.reserve(usual_headers);
    while (!lines.empty()) {
      std::string_view value = take_until(lines, '\n');
      const std::string_view name = take_until(value, ':');
      headers.push_back({name, value});
      if (!name.starts_with('X') && !name.starts_with('x')) continue;
      // Of several, the proxy's own is the last.
      if (same_word(name, "X-Forwarded-Uri")) uri = value;
      if (same_word(name, "X-Forwarded-Method")) method = value;
      if (same_word(name, "X-Forwarded-Host")) host = routes::take_last(value);
      if (same_word(name, "X-Forwarded-For")) addresses.append(",").append(value);
    }
  }

  std::vector<routes::Header> headers;
  std::string_view uri;
  std::string_view method;
  std::string_view host;
  std::string addresses;
};

/// Caddy passes on the client's query, so nothing else in it may count, or be an error.
bool asks_for_403(std::string_view query) {
  while (!query.empty()) {
    if (take_until(query, '&') == "deny=403") return true;
  }
  return false;
}

Response text_response(Draft& draft, Status status, bool only_403) {
  if (only_403 && status != Status::ok) {
    draft.headers.append("X-Weir-Status: ").append(status_text(status).substr(0, 3)).append("\r\n");
    status = Status::forbidden;
  }
  return {status, text_type, draft.body, draft.headers};
}

Response misconfigured(std::string_view event, const std::string& cause) {
  complain(event, cause);
  Draft& draft = blank_draft();
  draft.body = "The rate limiter is not set up correctly: " + cause + ".\n";
  return text_response(draft, Status::internal_error, false);
}

std::string apology(const Decision& decision) {
  if (decision.reason() == Reason::blocked || decision.reason() == Reason::never)
    return "This request is not allowed.\n";
  if (status_of(decision) == Status::unavailable) return "The service is busy. Try again soon.\n";
  const std::int64_t seconds = retry_seconds(decision);
  return "Too many requests. Try again in " + std::to_string(seconds) +
         (seconds == 1 ? " second.\n" : " seconds.\n");
}

template <bool Only403>
Response verdict(const Decision& decision, Duration /*lease*/) {
  Draft& draft = blank_draft();
  append_limit_headers(draft.headers, decision);
  // nginx reads no body, and drops a connection that has one left on it.
  if (!decision && !Only403) draft.body = apology(decision);
  return text_response(draft, status_of(decision), Only403);
}

}  // namespace

AuthCheck::AuthCheck(const Message& message, const routes::Router& router, routes::Ip peer, bool vouched)
    : message_(&message),
      router_(&router),
      peer_(peer),
      vouched_(vouched),
      only_403_(asks_for_403(Target(message.target).query)) {}

std::variant<routes::Routed, Response> AuthCheck::route() const {
  const Forwarded forwarded(message_->headers);
  if (forwarded.uri.empty()) {
    // A page cannot add that header: its browser would first ask for consent, and get this.
    if (message_->has_origin && !vouched_)
      return forbid("a web page cannot ask this, and a proxy sends X-Forwarded-Uri");
    return misconfigured("auth_no_uri", "the proxy sent no X-Forwarded-Uri");
  }
  if (router_->routes.empty()) complain("auth_no_routes", "the rules have no \"routes\", so every request passes");

  routes::Visit visit{forwarded.method, forwarded.host, forwarded.uri, std::nullopt, forwarded.headers};
  if (trusts_peer()) {
    visit.client = router_->trusted_proxies ? router_->trusted_proxies->client_in(forwarded.addresses)
                                            : routes::TrustedProxies().client_in(forwarded.addresses);
  } else if (router_->trusted_proxies) {
    visit.client = peer_;
  }
  try {
    std::optional<routes::Routed> routed = router_->route(visit);
    if (!routed) return Response{Status::ok, text_type, {}};
    if (routed->route->needs_release)
      return misconfigured("auth_needs_release", needs_release_message(routed->route->policy));
    warn_if_peer_is_counted(*routed->route);
    return std::move(*routed);
  } catch (const routes::UnknownPart& unknown) {
    return explain(unknown.part());
  } catch (const BadRequest& error) {
    return forbid(error.what());
  }
}

bool AuthCheck::trusts_peer() const {
  const auto& listed = router_->trusted_proxies;
  return vouched_ || (listed ? listed->contains(peer_) : routes::is_loopback(peer_));
}

Response AuthCheck::explain(Kind unknown) const {
  constexpr std::string_view complaint = "auth_unknown_part";
  if (unknown == Kind::method) return misconfigured(complaint, "the proxy sent no X-Forwarded-Method");
  if (unknown == Kind::host) return misconfigured(complaint, "the proxy sent no X-Forwarded-Host");
  if (trusts_peer()) return misconfigured(complaint, "the proxy sent no address at the end of X-Forwarded-For");
  return misconfigured(complaint, "the proxy at " + routes::ip_text(peer_) +
                                      " must be in trusted_proxies, or send the token, to name a client");
}

void AuthCheck::warn_if_peer_is_counted(const routes::Route& route) const {
  const auto is_ip = [](const routes::RouteAttribute& attribute) { return attribute.source.kind == Kind::ip; };
  if (trusts_peer() || std::ranges::none_of(route.attrs, is_ip)) return;
  complain("auth_untrusted_peer",
           routes::ip_text(peer_) + " is not in trusted_proxies, so all that it asks counts as one client");
}

DecisionResponder AuthCheck::responder() const { return only_403_ ? verdict<true> : verdict<false>; }

Response AuthCheck::undecided(const routes::Routed& routed, const BadRequest& error) const {
  const routes::RouteAttribute* lacking = routed.lacking();
  if (lacking != nullptr && dynamic_cast<const UnknownPolicy*>(&error) == nullptr) {
    return forbid(lacking->source.description() + " is missing");
  }
  // The route and the policy agree, except in the instant of a reload.
  const Decision busy(detail::Ruling{.reason = Reason::overload});
  return responder()(busy, {});
}

Response AuthCheck::forbid(std::string_view cause) const {
  Draft& draft = blank_draft();
  draft.body.append("This request is not allowed: ").append(cause).append(".\n");
  return text_response(draft, Status::forbidden, only_403_);
}

}  // namespace weir::server::http
