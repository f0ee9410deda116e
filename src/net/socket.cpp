#include "net/socket.hpp"

#include <netdb.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <sys/un.h>

#include <cerrno>
#include <cstring>
#include <future>
#include <memory>
#include <string_view>
#include <system_error>

namespace weir::net {
namespace {

struct Lookup {
  int error = 0;
  std::vector<Endpoint> found;

  std::vector<Endpoint> take() && {
    if (error != 0) throw Broken(std::string("cannot look up the host: ") + ::gai_strerror(error));
    return std::move(found);
  }
};

Endpoint endpoint_of(const void* address, socklen_t size) {
  Endpoint endpoint{{}, size};
  std::memcpy(&endpoint.address, address, size);
  return endpoint;
}

bool is_loopback(const sockaddr_storage& address) {
  if (address.ss_family == AF_INET)
    return ntohl(reinterpret_cast<const sockaddr_in&>(address).sin_addr.s_addr) >> 24U == 127;
  return address.ss_family == AF_INET6 &&
         IN6_IS_ADDR_LOOPBACK(&reinterpret_cast<const sockaddr_in6&>(address).sin6_addr);
}

Lookup look_up_now(const Address& address, int flags) {
  addrinfo hints{};
  hints.ai_socktype = SOCK_STREAM;
  hints.ai_flags = flags | AI_NUMERICSERV;
  addrinfo* first = nullptr;
  Lookup lookup{::getaddrinfo(address.host.c_str(), std::to_string(address.port).c_str(), &hints, &first), {}};
  const std::unique_ptr<addrinfo, decltype(&::freeaddrinfo)> list(first, ::freeaddrinfo);
  for (const addrinfo* one = first; one != nullptr; one = one->ai_next) {
    lookup.found.push_back(endpoint_of(one->ai_addr, one->ai_addrlen));
  }
  return lookup;
}

/// getaddrinfo() cannot be interrupted, so a name is looked up on a thread that can be left behind.
Lookup look_up_within(const Address& address, const Patience& patience) {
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
  // A slow resolver says nothing of the peer.
  Patience{patience.deadline, patience.interrupt}.await(shared->finished.descriptor(), POLLIN);
  return result.get();
}

Descriptor connect_to(const Endpoint& endpoint, const Patience& patience) {
  Descriptor socket = start_connecting(endpoint);
  patience.await(socket.get(), POLLOUT);
  check_connected(socket.get());
  return socket;
}

}  // namespace

std::vector<Endpoint> look_up(const Address& address) { return look_up_now(address, 0).take(); }

void skip_pacing(int socket) {
  constexpr std::string_view plainest = "reno";
  ::setsockopt(socket, IPPROTO_TCP, TCP_CONGESTION, plainest.data(), plainest.size());
}

Descriptor start_connecting(const Endpoint& endpoint) {
  const int family = endpoint.address.ss_family;
  Descriptor socket(::socket(family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0));
  if (socket.get() < 0) {
    const int error = errno;
    if (error == EMFILE || error == ENFILE || error == ENOBUFS || error == ENOMEM) {
      throw Starved(std::generic_category().message(error));
    }
    throw_system_error(error);
  }
  const int on = 1;
  if (family != AF_UNIX) ::setsockopt(socket.get(), IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
  if (is_loopback(endpoint.address)) skip_pacing(socket.get());
  const auto* peer = reinterpret_cast<const sockaddr*>(&endpoint.address);
  if (::connect(socket.get(), peer, endpoint.size) != 0 && errno != EINPROGRESS) throw_system_error(errno);
  return socket;
}

void check_connected(int socket) {
  int error = 0;
  socklen_t error_size = sizeof error;
  ::getsockopt(socket, SOL_SOCKET, SO_ERROR, &error, &error_size);
  if (error != 0) throw_system_error(error);
}

Descriptor connect_socket(const Address& address, const Patience& patience) {
  if (address.port == 0) {
    sockaddr_un peer{.sun_family = AF_UNIX, .sun_path = {}};
    address.host.copy(peer.sun_path, sizeof peer.sun_path - 1);
    return connect_to(endpoint_of(&peer, sizeof peer), patience);
  }
  const std::vector<Endpoint> endpoints = look_up_within(address, patience).take();
  for (std::size_t i = 0; i + 1 < endpoints.size(); ++i) {
    // A silent address must leave time for the next.
    const Instant now = Steady::now();
    try {
      return connect_to(endpoints[i],
                        {now + (patience.deadline - now) / 2, patience.interrupt, patience.longest_silence});
    } catch (const Broken&) {
      continue;
    }
  }
  return connect_to(endpoints.back(), patience);
}

}  // namespace weir::net
