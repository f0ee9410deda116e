#include "server/tls.hpp"

#include <openssl/err.h>
#include <openssl/ssl.h>
#include <sysexits.h>

#include <array>
#include <new>

#include "server/failure.hpp"

namespace weir::server {
namespace {

void check(int result, const std::string& what) {
  if (result == 1) return;
  std::array<char, 256> cause{};
  ERR_error_string_n(ERR_get_error(), cause.data(), cause.size());
  throw Failure(EX_CONFIG, "cannot use " + what + ": " + cause.data());
}

int select_http2(SSL* /*ssl*/, const unsigned char** chosen, unsigned char* size, const unsigned char* offered,
                 unsigned int offered_size, void* /*argument*/) {
  static constexpr std::array<unsigned char, 3> ours{2, 'h', '2'};
  const int result = SSL_select_next_proto(const_cast<unsigned char**>(chosen), size, ours.data(), ours.size(),
                                           offered, offered_size);
  return result == OPENSSL_NPN_NEGOTIATED ? SSL_TLSEXT_ERR_OK : SSL_TLSEXT_ERR_ALERT_FATAL;
}

}  // namespace

TlsContext::TlsContext(const std::filesystem::path& certificate_chain, const std::filesystem::path& key,
                       Offer offer)
    : context_(SSL_CTX_new(TLS_server_method()), &SSL_CTX_free) {
  SSL_CTX* context = context_.get();
  check(context != nullptr ? 1 : 0, "TLS");
  SSL_CTX_set_min_proto_version(context, TLS1_2_VERSION);
  SSL_CTX_set_options(context, SSL_OP_NO_RENEGOTIATION);
  SSL_CTX_set_mode(context, SSL_MODE_RELEASE_BUFFERS);
  if (offer == Offer::http2) SSL_CTX_set_alpn_select_cb(context, select_http2, nullptr);
  // Otherwise an encrypted key would prompt on the terminal.
  SSL_CTX_set_default_passwd_cb(context, [](char*, int, int, void*) { return 0; });
  check(SSL_CTX_use_certificate_chain_file(context, certificate_chain.c_str()),
        "the TLS certificate " + certificate_chain.string());
  check(SSL_CTX_use_PrivateKey_file(context, key.c_str(), SSL_FILETYPE_PEM), "the TLS key " + key.string());
  check(SSL_CTX_check_private_key(context), "the TLS key " + key.string() + " with this certificate");
}

TlsChannel::TlsChannel(const TlsContext& context) : ssl_(SSL_new(context.context_.get()), &SSL_free) {
  if (!ssl_) throw std::bad_alloc();
  SSL_set_bio(ssl_.get(), BIO_new(BIO_s_mem()), BIO_new(BIO_s_mem()));
  SSL_set_accept_state(ssl_.get());
}

bool TlsChannel::decrypt(std::string_view received, std::string& plain) {
  ERR_clear_error();  // the queue is the thread's, and may hold another connection's errors
  std::size_t size = 0;
  BIO_write_ex(SSL_get_rbio(ssl_.get()), received.data(), received.size(), &size);
  std::array<char, SSL3_RT_MAX_PLAIN_LENGTH> record;
  while (SSL_read_ex(ssl_.get(), record.data(), record.size(), &size) == 1) plain.append(record.data(), size);
  return SSL_get_error(ssl_.get(), 0) == SSL_ERROR_WANT_READ;
}

void TlsChannel::encrypt(std::string& bytes, bool last) {
  std::size_t size = 0;
  if (SSL_is_init_finished(ssl_.get()) == 1) {
    if (!bytes.empty()) SSL_write_ex(ssl_.get(), bytes.data(), bytes.size(), &size);
    if (last && (SSL_get_shutdown(ssl_.get()) & SSL_SENT_SHUTDOWN) == 0) SSL_shutdown(ssl_.get());
  }
  BIO* encrypted = SSL_get_wbio(ssl_.get());
  bytes.resize(BIO_ctrl_pending(encrypted));
  if (!bytes.empty()) BIO_read_ex(encrypted, bytes.data(), bytes.size(), &size);
}

}  // namespace weir::server
