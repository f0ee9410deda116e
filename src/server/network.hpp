#pragma once

#include <cstddef>
#include <memory>
#include <string>
#include <vector>

#include "server/address.hpp"
#include "server/session.hpp"

namespace weir::server {

class TlsContext;

struct ListenerSpec {
  std::string name;
  Address address;
  const TlsContext* tls = nullptr;
  std::size_t max_connections = 0;
  Timeouts timeouts;
  SessionFactory make_session;
  double sockets_each = 1;  ///< that a connection may need
};

/// Raises the descriptor limit, and lowers the listeners' caps if need be, so that clients never take the
/// descriptors that saving and reloading need.
void fit_descriptor_limit(std::vector<ListenerSpec>& listeners, std::size_t threads);

/// The listeners, and the threads that serve their connections.
class Network {
 public:
  /// Serves at once. Throws Failure.
  Network(std::vector<ListenerSpec> listeners, std::size_t threads);
  Network(const Network&) = delete;
  Network& operator=(const Network&) = delete;
  /// Stops accepting, interrupts every session, and gives each its listener's time to drain.
  ~Network();

  /// Of the listener with that name, which may have asked for any.
  [[nodiscard]] std::uint16_t port_of(std::string_view listener) const;

 private:
  struct Parts;
  std::unique_ptr<Parts> parts_;
};

}  // namespace weir::server
