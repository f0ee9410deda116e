#pragma once

#include <filesystem>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

struct ssl_ctx_st;
struct ssl_st;

namespace weir::net {

/// All PEM, and each may be empty.
struct TlsFiles {
  std::filesystem::path ca_file;  ///< in place of the system's authorities
  std::filesystem::path cert_file{};
  std::filesystem::path key_file{};
};

class TlsContext {
 public:
  /// Throws InvalidRule if a file cannot be used.
  explicit TlsContext(const TlsFiles& files);

 private:
  friend class TlsSession;
  std::shared_ptr<ssl_ctx_st> context_;
};

/// Turns bytes into bytes and never touches a socket, where OpenSSL would raise SIGPIPE. Each function appends to
/// `wire` what must go to the server, and throws Broken.
class TlsSession {
 public:
  /// The server's certificate must be for one of `names`, which are host names or IP addresses.
  TlsSession(const TlsContext& context, std::vector<std::string> names, std::string& wire);

  [[nodiscard]] bool established() const { return established_; }
  /// Whether the server has ended the session in good order.
  [[nodiscard]] bool closed() const { return closed_; }
  void encrypt(std::string_view plain, std::string& wire);
  /// Takes what the server sent, and advances the handshake if need be.
  std::string decrypt(std::string_view received, std::string& wire);

 private:
  void shake_hands();
  void check_name() const;
  void expect_more(int result) const;
  void drain(std::string& wire);

  std::unique_ptr<ssl_st, void (*)(ssl_st*)> session_;
  std::vector<std::string> names_;
  bool established_ = false;
  bool closed_ = false;
};

}  // namespace weir::net
