#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "net/address.hpp"
#include "net/tls.hpp"
#include "net/waiting.hpp"

namespace weir::net {

struct ServerUrl {
  bool tls = false;
  Address address;
  std::string prefix;  ///< has no slash at its end
};

struct HttpBody {
  std::string_view type;
  std::string_view text;
};

struct HttpReply {
  unsigned status;
  std::string body;
};

/// Makes each call on a connection of its own, since they are few and far apart. Thread-safe.
class HttpClient {
 public:
  /// Throws BadRequest if `ca_file` cannot be used.
  HttpClient(ServerUrl url, std::string token, const std::string& ca_file);

  /// Throws Broken or Interrupted.
  [[nodiscard]] HttpReply post(const std::string& target, const Patience& patience,
                               const HttpBody& body = {}) const;
  [[nodiscard]] std::string address() const { return url_.address.text(); }

 private:
  [[nodiscard]] std::string request_text(const std::string& target, const HttpBody& body) const;

  ServerUrl url_;
  std::string token_;
  std::optional<TlsContext> tls_;
};

}  // namespace weir::net
