#pragma once

#include <functional>
#include <string>

#include "server/access.hpp"
#include "server/admin/api.hpp"
#include "server/http/errands.hpp"

namespace weir::server::admin {

/// What the admin listener serves, and to whom: the dashboard's files to anyone, its API to holders of a token, and
/// /metrics as its door says or to anyone on loopback.
class Listener {
 public:
  /// `metrics` is called from any thread. Throws Failure.
  Listener(const ServeOptions& options, Door door, Api& api, std::function<std::string()> metrics);

  /// They must end before this does.
  [[nodiscard]] SessionFactory sessions();
  /// Logs the dashboard's link, which carries the token if nobody else knows it.
  void announce(std::uint16_t port) const;

 private:
  class Session;

  Door door_;
  bool made_token_;
  Token token_;
  Api* api_;
  std::function<std::string()> metrics_;
  http::Errands errands_;
};

}  // namespace weir::server::admin
