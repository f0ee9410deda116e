#include "redis/client/socket.hpp"

#include <netdb.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <sys/socket.h>
#include <sys/un.h>

#include <future>
#include <memory>

namespace weir::redis::transport {
namespace {

struct Lookup {
  int error = 0;
  std::unique_ptr<addrinfo, decltype(&::freeaddrinfo)> found{nullptr, ::freeaddrinfo};
};

Lookup look_up_now(const Address& address, int flags) {
  addrinfo hints{};
  hints.ai_socktype = SOCK_STREAM;
  hints.ai_flags = flags | AI_NUMERICSERV;
  addrinfo* found = nullptr;
  const int error = ::getaddrinfo(address.host.c_str(), std::to_string(address.port).c_str(), &hints, &found);
  return {error, {found, ::freeaddrinfo}};
}

/// getaddrinfo() cannot be interrupted, so a name is looked up on a thread that can be left behind.
Lookup look_up(const Address& address, const Patience& patience) {
  if (Lookup numeric = look_up_now(address, AI_NUMERICHOST); numeric.error == 0) return numeric;
  struct Shared {
    std::promise<Lookup> result;
    Bell finished;
  };
  const auto shared = std::make_shared<Shared>();
  std::future<Lookup> result = shared->result.get_future();
  start_thread("weir-lookup", [shared, address] {
    shared->result.set_value(look_up_now(address, 0));
    shared->finished.ring();
  }).detach();
  patience.await(shared->finished.descriptor(), POLLIN);
  return result.get();
}

Descriptor connect_to(const sockaddr& peer, socklen_t size, const Patience& patience) {
  Descriptor socket(::socket(peer.sa_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0));
  if (socket.get() < 0) throw_system_error(errno);
  const int on = 1;
  if (peer.sa_family != AF_UNIX) ::setsockopt(socket.get(), IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
  if (::connect(socket.get(), &peer, size) == 0) return socket;
  if (errno != EINPROGRESS) throw_system_error(errno);
  patience.await(socket.get(), POLLOUT);
  int error = 0;
  socklen_t error_size = sizeof error;
  ::getsockopt(socket.get(), SOL_SOCKET, SO_ERROR, &error, &error_size);
  if (error != 0) throw_system_error(error);
  return socket;
}

}  // namespace

Descriptor connect_socket(const Address& address, const Patience& patience) {
  if (address.port == 0) {
    sockaddr_un peer{.sun_family = AF_UNIX, .sun_path = {}};
    address.host.copy(peer.sun_path, sizeof peer.sun_path - 1);
    return connect_to(reinterpret_cast<const sockaddr&>(peer), sizeof peer, patience);
  }
  const Lookup lookup = look_up(address, patience);
  if (lookup.error != 0) throw Broken(std::string("cannot look up the host: ") + ::gai_strerror(lookup.error));
  const addrinfo* peer = lookup.found.get();
  for (; peer->ai_next != nullptr; peer = peer->ai_next) {
    // A silent address must leave time for the next.
    const Moment now = Steady::now();
    try {
      return connect_to(*peer->ai_addr, peer->ai_addrlen,
                        {now + (patience.deadline - now) / 2, patience.interrupt});
    } catch (const Broken&) {
      continue;
    }
  }
  return connect_to(*peer->ai_addr, peer->ai_addrlen, patience);
}

}  // namespace weir::redis::transport
