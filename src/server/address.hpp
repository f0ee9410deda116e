#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace weir::server {

struct Address {
  std::string ip;
  std::uint16_t port = 0;

  /// "HOST:PORT", "[IPv6]:PORT", ":PORT" for every interface or "PORT" for loopback. Throws Failure.
  static Address parse(std::string_view text);

  [[nodiscard]] bool is_loopback() const { return ip.starts_with("127.") || ip == "::1"; }
  [[nodiscard]] std::string text() const;
};

/// Of a connected socket. Empty if the peer has gone.
std::string peer_ip(int socket);

}  // namespace weir::server
