#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "redis/client/transport.hpp"

namespace weir::redis::transport {

/// The address of a node as `source` gives it. A host that is empty or "?" is the source's own.
Address announced(std::string_view host, std::uint16_t port, const Address& source);

struct Credentials {
  std::string user;
  std::string password;

  [[nodiscard]] bool empty() const { return user.empty() && password.empty(); }
};

enum class Deployment : std::uint8_t { single, sentinel, cluster };

struct Url {
  Deployment deployment = Deployment::single;
  bool tls = false;
  std::vector<Address> addresses;  ///< never empty
  Credentials credentials;
  std::uint32_t database = 0;
  std::string primary_name;
  Credentials sentinel_credentials;
};

/// Throws InvalidRule, with no part of `text` in its message.
Url parse_url(std::string_view text);

/// From 1 to 65535.
std::optional<std::uint16_t> parse_port(std::string_view text);

}  // namespace weir::redis::transport
