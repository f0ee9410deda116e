#pragma once

#include <string_view>
#include <variant>

#include "routes/router.hpp"
#include "server/http/answers.hpp"
#include "server/http/parser.hpp"

namespace weir::server::http {

/// A reverse proxy's question, whether a request may pass, and the answer, which the proxy may show to its client.
/// A Response from it lasts until this thread asks for the next.
class AuthCheck {
 public:
  /// `vouched` if the peer has presented the token.
  AuthCheck(const Message& message, const routes::Router& router, routes::Ip peer, bool vouched);

  /// What the engine must be asked, or else the answer.
  [[nodiscard]] std::variant<routes::Routed, Response> route() const;
  [[nodiscard]] DecisionResponder responder() const;
  /// For a request that the engine would not decide.
  [[nodiscard]] Response undecided(const routes::Routed& routed, const BadRequest& error) const;

 private:
  [[nodiscard]] bool trusts_peer() const;
  [[nodiscard]] Response explain(routes::Source::Kind unknown) const;
  void warn_if_peer_is_counted(const routes::Route& route) const;
  [[nodiscard]] Response forbid(std::string_view cause) const;

  const Message* message_;
  const routes::Router* router_;
  routes::Ip peer_;
  bool vouched_;
  bool only_403_;  ///< nginx takes any other refusal for a failure
};

}  // namespace weir::server::http
