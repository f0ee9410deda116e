#include "net/tls.hpp"

#include <arpa/inet.h>
#include <openssl/err.h>
#include <openssl/ssl.h>
#include <openssl/x509v3.h>

#include <algorithm>
#include <array>
#include <system_error>

#include "net/waiting.hpp"
#include "weir/error.hpp"

namespace weir::net {
namespace {

/// Also empties this thread's queue of errors, which the rest of the program shares.
std::string openssl_error() {
  const unsigned long code = ::ERR_get_error();
  ::ERR_clear_error();
  if (ERR_GET_LIB(code) == ERR_LIB_SYS) return std::generic_category().message(ERR_GET_REASON(code));
  const char* reason = ::ERR_reason_error_string(code);
  return reason != nullptr ? reason : "unknown error";
}

void check_file(int result, const char* option, const std::filesystem::path& path) {
  if (result != 1)
    throw InvalidRule(std::string("cannot use ") + option + " " + path.string() + ": " + openssl_error());
}

bool is_ip(const std::string& name) {
  in_addr ignored{};
  return name.find(':') != std::string::npos || ::inet_pton(AF_INET, name.c_str(), &ignored) == 1;
}

}  // namespace

TlsContext::TlsContext(const TlsFiles& files) : context_(::SSL_CTX_new(::TLS_client_method()), ::SSL_CTX_free) {
  SSL_CTX* context = context_.get();
  if (context == nullptr) throw Error("cannot start TLS: " + openssl_error());
  ::ERR_clear_error();
  SSL_CTX_set_min_proto_version(context, TLS1_2_VERSION);
  ::SSL_CTX_set_options(context, SSL_OP_NO_RENEGOTIATION);
  ::SSL_CTX_set_verify(context, SSL_VERIFY_PEER, nullptr);
  // Otherwise an encrypted key would make OpenSSL ask at the terminal.
  ::SSL_CTX_set_default_passwd_cb(context, [](char*, int, int, void*) { return 0; });

  if (files.ca_file.empty()) {
    ::SSL_CTX_set_default_verify_paths(context);
  } else {
    check_file(::SSL_CTX_load_verify_locations(context, files.ca_file.c_str(), nullptr), "ca_file", files.ca_file);
  }
  if (files.cert_file.empty() != files.key_file.empty()) throw InvalidRule("cert_file and key_file go together");
  if (files.cert_file.empty()) return;
  check_file(::SSL_CTX_use_certificate_chain_file(context, files.cert_file.c_str()), "cert_file", files.cert_file);
  check_file(::SSL_CTX_use_PrivateKey_file(context, files.key_file.c_str(), SSL_FILETYPE_PEM), "key_file",
             files.key_file);
  check_file(::SSL_CTX_check_private_key(context), "key_file", files.key_file);
}

TlsSession::TlsSession(const TlsContext& context, std::vector<std::string> names, std::string& wire)
    : session_(::SSL_new(context.context_.get()), ::SSL_free), names_(std::move(names)) {
  if (!session_) throw Broken("TLS: " + openssl_error());
  ::SSL_set_bio(session_.get(), ::BIO_new(::BIO_s_mem()), ::BIO_new(::BIO_s_mem()));
  const auto host = std::ranges::find_if_not(names_, is_ip);
  if (host != names_.end()) SSL_set_tlsext_host_name(session_.get(), host->c_str());
  ::ERR_clear_error();
  shake_hands();
  drain(wire);
}

void TlsSession::encrypt(std::string_view plain, std::string& wire) {
  ::ERR_clear_error();
  std::size_t taken = 0;
  if (::SSL_write_ex(session_.get(), plain.data(), plain.size(), &taken) != 1)
    throw Broken("TLS: " + openssl_error());
  drain(wire);
}

std::string TlsSession::decrypt(std::string_view received, std::string& wire) {
  ::ERR_clear_error();
  ::BIO_write(::SSL_get_rbio(session_.get()), received.data(), static_cast<int>(received.size()));
  if (!established_) shake_hands();
  std::string plain;
  if (established_) {
    std::array<char, 16'384> record;
    int size = 0;
    while ((size = ::SSL_read(session_.get(), record.data(), record.size())) > 0) plain.append(record.data(), size);
    closed_ = ::SSL_get_error(session_.get(), size) == SSL_ERROR_ZERO_RETURN;
    // Replies that came just before the end still count.
    if (plain.empty() || !closed_) expect_more(size);
  }
  drain(wire);
  return plain;
}

void TlsSession::shake_hands() {
  const int result = ::SSL_connect(session_.get());
  if (result != 1) return expect_more(result);
  check_name();
  established_ = true;
}

void TlsSession::check_name() const {
  X509* certificate = ::SSL_get0_peer_certificate(session_.get());
  const auto fits = [&](const std::string& name) {
    if (is_ip(name)) return ::X509_check_ip_asc(certificate, name.c_str(), 0) == 1;
    return ::X509_check_host(certificate, name.data(), name.size(), X509_CHECK_FLAG_NO_PARTIAL_WILDCARDS,
                             nullptr) == 1;
  };
  if (certificate == nullptr || std::ranges::none_of(names_, fits)) {
    throw Rejected("its TLS certificate is not for " + names_.front() + "; use a name that it lists");
  }
}

void TlsSession::expect_more(int result) const {
  const int error = ::SSL_get_error(session_.get(), result);
  if (error == SSL_ERROR_WANT_READ) return;
  if (error == SSL_ERROR_ZERO_RETURN) throw Broken("it closed the connection");
  const std::string cause = openssl_error();
  const long verdict = ::SSL_get_verify_result(session_.get());
  if (verdict == X509_V_OK) {
    const bool ours_at_fault = cause.find("alert") != std::string::npos;
    throw Broken("TLS: " + cause + (ours_at_fault ? "; check whether it wants a cert_file, and from whom" : ""));
  }
  throw Rejected(std::string("its TLS certificate is not trusted (") + ::X509_verify_cert_error_string(verdict) +
                 "); ca_file names the authority to trust");
}

void TlsSession::drain(std::string& wire) {
  BIO* written = ::SSL_get_wbio(session_.get());
  char* bytes = nullptr;
  const long size = BIO_get_mem_data(written, &bytes);
  if (size <= 0) return;
  wire.append(bytes, size);
  (void)BIO_reset(written);
}

}  // namespace weir::net
