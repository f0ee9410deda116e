#pragma once

#include <cstdint>
#include <string>

namespace weir::net {

struct Address {
  std::string host;  ///< or the path of a Unix socket, if there is no port
  std::uint16_t port = 0;

  [[nodiscard]] std::string text() const {
    if (port == 0) return host;
    return (host.find(':') == std::string::npos ? host : "[" + host + "]") + ":" + std::to_string(port);
  }
  bool operator==(const Address&) const = default;
};

}  // namespace weir::net
