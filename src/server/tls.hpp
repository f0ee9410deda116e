#pragma once

#include <openssl/types.h>

#include <filesystem>
#include <memory>
#include <string>
#include <string_view>

namespace weir::server {

/// A certificate and its key.
class TlsContext {
 public:
  enum class Offer : bool { nothing, http2 };  ///< by ALPN

  /// Both are PEM. Throws Failure.
  TlsContext(const std::filesystem::path& certificate_chain, const std::filesystem::path& key,
             Offer offer = Offer::nothing);

 private:
  friend class TlsChannel;
  std::unique_ptr<SSL_CTX, void (*)(SSL_CTX*)> context_;
};

/// The server's side of one TLS connection, as bytes in and bytes out, so that one connection class serves both.
class TlsChannel {
 public:
  explicit TlsChannel(const TlsContext& context);

  /// Appends to `plain`. False once the client has closed the channel or broken it.
  bool decrypt(std::string_view received, std::string& plain);
  /// Replaces `bytes` by what to send, which includes the handshake's own. `last` closes the channel.
  void encrypt(std::string& bytes, bool last);

 private:
  std::unique_ptr<SSL, void (*)(SSL*)> ssl_;
};

}  // namespace weir::server
