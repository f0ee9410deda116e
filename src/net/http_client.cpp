#include "net/http_client.hpp"

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <sys/socket.h>

#include <algorithm>
#include <array>
#include <boost/beast/http/empty_body.hpp>
#include <boost/beast/http/parser.hpp>
#include <boost/beast/http/string_body.hpp>
#include <boost/beast/http/write.hpp>
#include <sstream>

#include "net/socket.hpp"
#include "weir/error.hpp"

namespace weir::net {
namespace {

namespace http = boost::beast::http;

constexpr std::size_t max_reply_bytes = 16 * 1024 * 1024;  // an explanation of large rules

/// Bytes to and from the server, through TLS or not.
class Stream {
 public:
  Stream(const Address& address, const TlsContext* tls, const Patience& patience)
      : socket_(connect_socket(address, patience)) {
    // A wait can be silent for days, so only the kernel can tell that the server's machine has gone.
    const int on = 1;
    const int seconds = 10;
    setsockopt(socket_.get(), SOL_SOCKET, SO_KEEPALIVE, &on, sizeof on);
    for (const int option : {TCP_KEEPIDLE, TCP_KEEPINTVL}) {
      setsockopt(socket_.get(), IPPROTO_TCP, option, &seconds, sizeof seconds);
    }
    if (tls == nullptr) return;
    tls_.emplace(*tls, std::vector{address.host}, unsent_);
    while (!tls_->established()) {
      if (!read(patience)) throw Broken("it closed the connection; if this port has no TLS, use http://");
    }
  }

  void write(std::string_view bytes) {
    if (tls_) return tls_->encrypt(bytes, unsent_);
    unsent_ += bytes;
  }

  /// Sends what was written, and waits for some bytes. Nothing at the end of the stream.
  std::optional<std::string> read(const Patience& patience) {
    while (!unsent_.empty()) {
      patience.await(socket_.get(), POLLOUT);
      unsent_.erase(0, moved(send(socket_.get(), unsent_.data(), unsent_.size(), MSG_NOSIGNAL)));
    }
    patience.await(socket_.get(), POLLIN);
    std::array<char, 16 * 1024> buffer{};
    const ssize_t size = recv(socket_.get(), buffer.data(), buffer.size(), 0);
    if (size == 0) return std::nullopt;
    const std::string_view bytes(buffer.data(), moved(size));
    return tls_ ? tls_->decrypt(bytes, unsent_) : std::string(bytes);
  }

 private:
  static std::size_t moved(ssize_t result) {
    if (result < 0 && errno != EAGAIN) throw_system_error(errno);
    return std::max<ssize_t>(result, 0);
  }

  Descriptor socket_;
  std::string unsent_;
  std::optional<TlsSession> tls_;
};

HttpReply read_reply(Stream& stream, const Patience& patience) {
  http::response_parser<http::string_body> parser;
  parser.eager(true);
  parser.body_limit(max_reply_bytes);
  std::string input;
  while (!parser.is_done()) {
    boost::beast::error_code error;
    if (const auto more = stream.read(patience)) {
      input += *more;
      input.erase(0, parser.put(boost::asio::buffer(input), error));
    } else if (parser.is_header_done()) {
      parser.put_eof(error);
    } else {
      throw Broken("it closed the connection without an answer; if this port has TLS, use https://");
    }
    if ((error && error != http::error::need_more) || input.size() > max_reply_bytes) {
      throw Broken("its answer is not HTTP; check the port, and whether it takes http:// or https://");
    }
  }
  return {parser.get().result_int(), std::move(parser.get().body())};
}

}  // namespace

HttpClient::HttpClient(ServerUrl url, std::string token, const std::string& ca_file)
    : url_(std::move(url)), token_(std::move(token)) {
  if (!url_.tls) return;
  try {
    tls_.emplace(TlsFiles{ca_file});
  } catch (const InvalidRule& error) {
    throw BadRequest(error.what());
  }
}

std::string HttpClient::request_text(const std::string& target, const HttpBody& body) const {
  http::request<http::empty_body> request(http::verb::post, url_.prefix + target, 11);
  const bool usual_port = url_.address.port == (url_.tls ? 443 : 80);
  request.set(http::field::host, usual_port ? address().substr(0, address().rfind(':')) : address());
  request.set(http::field::user_agent, "weir");
  if (!body.type.empty()) request.set(http::field::content_type, body.type);
  if (!token_.empty()) request.set(http::field::authorization, "Bearer " + token_);
  request.keep_alive(false);
  request.content_length(body.text.size());
  std::ostringstream text;
  text << request.base() << body.text;
  return std::move(text).str();
}

HttpReply HttpClient::post(const std::string& target, const Patience& patience, const HttpBody& body) const {
  const Patience to_connect{std::min(patience.deadline, Patience().deadline), patience.interrupt};
  Stream stream(url_.address, tls_ ? &*tls_ : nullptr, to_connect);
  stream.write(request_text(target, body));
  return read_reply(stream, patience);
}

}  // namespace weir::net
