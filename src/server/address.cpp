#include "server/address.hpp"

#include <netdb.h>
#include <sysexits.h>

#include <array>
#include <charconv>
#include <memory>

#include "server/failure.hpp"
#include "text/words.hpp"

namespace weir::server {
namespace {

std::string numeric(const sockaddr* address, socklen_t size) {
  std::array<char, NI_MAXHOST> ip{};
  getnameinfo(address, size, ip.data(), ip.size(), nullptr, 0, NI_NUMERICHOST);
  return ip.data();
}

/// Of a name's addresses, the first in IPv4 or else the first.
std::string resolve(const std::string& host) {
  addrinfo* found = nullptr;
  if (const int error = getaddrinfo(host.c_str(), nullptr, nullptr, &found); error != 0) {
    throw Failure(EX_USAGE, "cannot resolve " + detail::quote(host) + ": " + gai_strerror(error));
  }
  const std::unique_ptr<addrinfo, decltype(&freeaddrinfo)> owner(found, &freeaddrinfo);
  const addrinfo* chosen = found;
  while (chosen != nullptr && chosen->ai_family != AF_INET) chosen = chosen->ai_next;
  if (chosen == nullptr) chosen = found;
  return numeric(chosen->ai_addr, chosen->ai_addrlen);
}

}  // namespace

Address Address::parse(std::string_view text) {
  const std::size_t colon = text.rfind(':');
  std::string_view host = colon == std::string_view::npos ? "127.0.0.1" : text.substr(0, colon);
  const std::string_view digits = text.substr(colon + 1);
  const bool bracketed = host.starts_with('[') && host.ends_with(']');
  if (bracketed) host = host.substr(1, host.size() - 2);

  std::uint16_t port = 0;
  const auto [end, error] = std::from_chars(digits.data(), digits.data() + digits.size(), port);
  if (error != std::errc{} || end != digits.data() + digits.size() ||
      (!bracketed && host.find(':') != std::string_view::npos)) {
    throw Failure(EX_USAGE, detail::quote(text) + " is not an address such as 127.0.0.1:7420 or [::1]:7420");
  }
  return {host.empty() ? "0.0.0.0" : resolve(std::string(host)), port};
}

std::string Address::text() const {
  return (ip.find(':') == std::string::npos ? ip : "[" + ip + "]") + ":" + std::to_string(port);
}

std::string peer_ip(int socket) {
  sockaddr_storage storage{};
  socklen_t size = sizeof storage;
  auto* address = reinterpret_cast<sockaddr*>(&storage);
  return getpeername(socket, address, &size) == 0 ? numeric(address, size) : "";
}

}  // namespace weir::server
