#pragma once

#include <memory>
#include <optional>
#include <string>

#include "redis/client/connection.hpp"
#include "weir/redis.hpp"

namespace weir::redis::transport {

/// What a server says of itself. What it does not say is empty.
struct Identity {
  std::string version;
  std::string mode;  ///< standalone, cluster or sentinel
  std::string role;
};

/// Throws Rejected, with advice, unless that is the kind of server wanted.
void check_identity(const Identity& identity, Deployment wanted);

/// Makes connections that are logged in to the right kind of server. Thread-safe. Throws Broken or Interrupted.
class Dialer {
 public:
  /// Throws InvalidRule.
  Dialer(Url url, const RedisOptions& options);

  [[nodiscard]] const Url& url() const { return url_; }

  /// To a primary, or to any node of a Cluster.
  [[nodiscard]] std::unique_ptr<Connection> dial(const Address& address, const Patience& patience) const;
  [[nodiscard]] std::unique_ptr<Connection> dial_sentinel(const Address& address, const Patience& patience) const;

 private:
  [[nodiscard]] std::unique_ptr<Connection> open(const Address& address, const Patience& patience) const;

  Url url_;
  std::optional<TlsContext> tls_;
};

/// Throws Broken unless the server will run a script now.
void check_scripting(Connection& connection, const Patience& patience);

}  // namespace weir::redis::transport
