#pragma once

// What a route says to the gateway.

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "weir/clock.hpp"

namespace weir::routes {

struct Upstream {
  /// `http[s]://HOST[:PORT][/PREFIX]`. Throws InvalidRule, with no part of `url` in its message.
  static Upstream parse(std::string_view url);

  bool tls = false;
  std::string host;  ///< without brackets
  std::uint16_t port = 0;
  std::string authority;  ///< as in a Host header
  std::string prefix;     ///< has no slash at its end
  std::string ca_file;    ///< empty for the system's authorities
  std::string identity;   ///< the same for upstreams that may share connections
};

struct UpstreamTimeouts {
  Duration connect = std::chrono::seconds{5};    ///< with the name's lookup and the TLS handshake
  Duration response = std::chrono::seconds{60};  ///< from the last of the request to the response's head
  Duration idle = std::chrono::seconds{60};      ///< within the response's body
  Duration websocket = std::chrono::hours{1};    ///< of silence both ways
};

struct SetReply {
  std::optional<int> status;  ///< the refusal's own if not given
  std::string headers;        ///< whole lines
  bool has_retry_after = false;
  std::string body;
};

/// How a vendor says stop.
struct StopSign {
  std::vector<int> statuses;  ///< empty for any
  std::string body;           ///< without white space; empty for any
  Duration length = std::chrono::seconds{5};
  Duration at_most = std::chrono::hours{1};  ///< whatever Retry-After says
  std::string limit{};                       ///< the one to pause, if not the request's key
};

struct Forwarding {
  Upstream upstream;
  bool outbound = false;
  bool keep_host = true;
  std::string strip_prefix;
  UpstreamTimeouts timeouts;
  std::variant<std::monostate, SetReply, Upstream> fallback;
  std::vector<StopSign> stop_signs;
};

}  // namespace weir::routes
