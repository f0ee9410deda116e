#pragma once

#include <sys/socket.h>

#include <vector>

#include "net/address.hpp"
#include "net/waiting.hpp"

namespace weir::net {

struct Endpoint {
  sockaddr_storage address;
  socklen_t size;
};

/// This machine has no descriptor or memory for a socket, which says nothing of the peer.
class Starved : public Broken {
 public:
  using Broken::Broken;
};

/// Never empty. It blocks for as long as the name service takes. Throws Broken.
std::vector<Endpoint> look_up(const Address& address);

/// Loopback has nothing to pace, and a default such as BBR spends time on every packet. Connections inherit the
/// choice from their listener. If the system forbids it, the default stays.
void skip_pacing(int socket);

/// A socket that never blocks, and becomes writable when it has connected or failed to. Throws Starved or Broken.
Descriptor start_connecting(const Endpoint& endpoint);
/// For such a socket once it is writable. Throws Broken.
void check_connected(int socket);

/// A connected socket that never blocks. Looks the host up afresh. Throws Broken or Interrupted.
Descriptor connect_socket(const Address& address, const Patience& patience);

}  // namespace weir::net
