#include "redis/client/connection.hpp"

#include <poll.h>
#include <sys/socket.h>

#include <array>
#include <charconv>

#include "net/socket.hpp"

namespace weir::redis::transport {
namespace {

constexpr std::size_t read_size = 64 * 1024;
constexpr std::size_t largest_kept_buffer = 1024 * 1024;

void append_header(std::string& out, char type, std::size_t count) {
  std::array<char, 24> header{type};
  char* end = std::to_chars(header.data() + 1, header.data() + header.size() - 2, count).ptr;
  *end++ = '\r';
  *end++ = '\n';
  out.append(header.data(), end - header.data());
}

void empty_out(std::string& buffer) {
  buffer.clear();
  if (buffer.capacity() > largest_kept_buffer) buffer.shrink_to_fit();
}

}  // namespace

Connection::Connection(Address address, const Patience& patience)
    : address_(std::move(address)), socket_(connect_socket(address_, patience)), arrived_(read_size) {}

void Connection::start_tls(const TlsContext& context, std::vector<std::string> names, const Patience& patience) {
  tls_.emplace(context, std::move(names), wire_);
  while (!tls_->established()) exchange(patience);
}

void Connection::put(Words words, std::span<const std::string_view> more, std::span<const std::string_view> last) {
  std::string& out = tls_ ? unencrypted_ : wire_;
  append_header(out, '*', words.size() + more.size() + last.size());
  for (const std::span<const std::string_view> part : {std::span(words), more, last}) {
    for (const std::string_view word : part) {
      append_header(out, '$', word.size());
      out.append(word).append("\r\n");
    }
  }
}

void Connection::transmit() {
  if (!unencrypted_.empty()) {
    tls_->encrypt(unencrypted_, wire_);
    empty_out(unencrypted_);
  }
  while (written_ < wire_.size()) {
    const ssize_t sent = ::send(socket_.get(), wire_.data() + written_, wire_.size() - written_, MSG_NOSIGNAL);
    if (sent < 0 && errno == EAGAIN) return;
    if (sent < 0 && (errno == EPIPE || errno == ECONNRESET)) throw_closed();
    if (sent < 0) throw_system_error(errno);
    written_ += sent;
  }
  written_ = 0;
  empty_out(wire_);
}

bool Connection::receive() {
  const ssize_t size = ::recv(socket_.get(), arrived_.data(), arrived_.size(), 0);
  if (size < 0 && errno == EAGAIN) return false;
  if (size == 0 || (size < 0 && errno == ECONNRESET)) throw_closed();
  if (size < 0) throw_system_error(errno);
  const std::string_view bytes(arrived_.data(), size);
  if (tls_) {
    reader_.feed(tls_->decrypt(bytes, wire_));
  } else {
    reader_.feed(bytes);
  }
  return true;
}

void Connection::throw_closed() const {
  if (answered_ || address_.port == 0) throw Broken("it closed the connection");
  throw Broken(std::string("it closed the connection without a reply; ") +
               (tls_ ? "check that this port has TLS, and whether it wants a cert_file"
                     : "if this port has TLS, begin the URL with rediss"));
}

std::optional<Reply> Connection::next() {
  std::optional<Reply> reply = reader_.next();
  if (reply) answered_ = true;
  return reply;
}

short Connection::events() const { return wire_.empty() ? POLLIN : POLLIN | POLLOUT; }

Woken Connection::wait(Instant until, const Bell* bell) const {
  return wait_for(socket_.get(), events(), bell, until);
}

void Connection::exchange(const Patience& patience) {
  transmit();
  patience.await(socket_.get(), events());
  receive();
}

Reply Connection::await_reply(const Patience& patience) {
  for (;;) {
    if (std::optional<Reply> reply = next()) return *std::move(reply);
    exchange(patience);
  }
}

Reply Connection::ask(Words words, const Patience& patience) {
  put(words);
  return await_reply(patience);
}

void Connection::discard_unsent() const {
  const linger none{.l_onoff = 1, .l_linger = 0};
  ::setsockopt(socket_.get(), SOL_SOCKET, SO_LINGER, &none, sizeof none);
}

}  // namespace weir::redis::transport
