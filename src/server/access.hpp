#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "server/address.hpp"
#include "server/serve.hpp"
#include "server/tls.hpp"
#include "server/token.hpp"

namespace weir::server {

/// Where a listener is and who may use it.
struct Door {
  std::string name;
  Address address;
  const Token* token;
  const TlsContext* tls;
};

/// Applies the token and TLS flags alike to listeners of every protocol. It throws Failure.
class Access {
 public:
  explicit Access(const ServeOptions& options);

  /// Nothing if `address` is "off". It throws rather than leave a listener open to the network by accident.
  [[nodiscard]] std::optional<Door> door(const std::string& name, std::string_view address) const;

 private:
  const ServeOptions* options_;
  std::optional<Token> token_;
  std::optional<TlsContext> tls_;
  std::optional<TlsContext> grpc_tls_;
};

}  // namespace weir::server
