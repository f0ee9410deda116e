#include "server/connection.hpp"

#include <poll.h>

#include <algorithm>
#include <boost/asio/post.hpp>
#include <utility>

namespace weir::server {
namespace {

namespace asio = boost::asio;

constexpr std::size_t first_read_size = 2 * 1024;
constexpr std::size_t largest_read_size = 64 * 1024;
constexpr std::size_t enough_to_send = 64 * 1024;
constexpr std::size_t most_read_ahead = 256 * 1024;  // behind a waiter
constexpr std::uint64_t careful_reads = 4;

// Closing with unread input resets the connection, which can destroy the refusal that the client has yet to read.
constexpr Duration linger = std::chrono::seconds{5};
constexpr Duration patience_when_full = std::chrono::seconds{1};

}  // namespace

Connection::Connection(Socket socket, const ListenerSpec& listener, Scheduler& scheduler,
                       std::shared_ptr<void> seat, bool admitted)
    : socket_(std::move(socket)),
      timeouts_(&listener.timeouts),
      scheduler_(&scheduler),
      seat_(std::move(seat)),
      session_(listener.make_session(*this)),
      read_buffer_(first_read_size),
      admitted_(admitted) {
  if (listener.tls != nullptr) tls_.emplace(*listener.tls);
}

void Connection::start() {
  socket_.non_blocking(true);
  ErrorCode ignored;  // the client may have gone already, which the read will find
  socket_.set_option(asio::ip::tcp::no_delay(true), ignored);
  read(false);
}

void Connection::tick(Instant now) {
  if (closed()) return;
  const bool has_read = std::exchange(has_read_, false);
  if (has_read || !reading_) look_for_end();
  if (closed()) return;
  if (std::exchange(progressed_, false)) last_progress_ = now;
  if (std::chrono::floor<Duration>(now - last_progress_) < patience()) return;

  const bool can_explain = blocked_.empty() && session_->state() != State::finished;
  if (can_explain && !admitted_) {
    interrupt(Session::Interruption::too_many_connections);
  } else if (can_explain && session_->state() == State::receiving) {
    interrupt(Session::Interruption::slow_client);
  } else {
    close();
  }
}

Duration Connection::patience() const {
  if (!blocked_.empty()) return timeouts_->client;
  if (!admitted_) return patience_when_full;
  const State state = session_->state();
  if (state == State::finished) return linger;
  if (state == State::waiting) return forever;
  return state == State::idle && served_ ? timeouts_->idle : timeouts_->client;
}

void Connection::shut_down() {
  if (closed() || session_->state() == State::finished) return;
  if (session_->state() == State::idle && blocked_.empty() && output_.empty()) {
    close();
  } else {
    interrupt(Session::Interruption::shutdown);
  }
}

void Connection::interrupt(Session::Interruption cause) {
  session_->interrupt(cause);
  progressed_ = true;
  advance();
}

void Connection::close() {
  session_.reset();
  seat_.reset();
  ErrorCode ignored;
  socket_.close(ignored);
}

void Connection::resume() {
  progressed_ = true;
  asio::post(socket_.get_executor(), [self = shared_from_this()] { self->advance(); });
}

bool Connection::client_gone() {
  pollfd watched{.fd = socket_.native_handle(), .events = POLLRDHUP, .revents = 0};
  return input_ended_ || poll(&watched, 1, 0) > 0;
}

void Connection::advance(bool drained) {
  for (bool more = true; more && !closed() && blocked_.empty();) {
    more = serve();
    flush();
  }
  if (closed()) return;
  if (input_ended_) {
    if (blocked_.empty()) close();
    return;
  }
  if (session_->state() == State::finished) {
    input_.clear();
    consumed_ = 0;
    if (blocked_.empty() && !std::exchange(output_ended_, true)) {
      ErrorCode ignored;
      socket_.shutdown(Socket::shutdown_send, ignored);
    }
  }
  if (!reading_ && input_.size() - consumed_ < most_read_ahead) read(drained);
}

bool Connection::serve() {
  while (consumed_ < input_.size() && session_->state() < State::waiting) {
    if (output_.size() >= enough_to_send) return true;
    if (!admitted_) {
      session_->interrupt(Session::Interruption::too_many_connections);
      break;
    }
    const bool was_idle = session_->state() == State::idle;
    const std::size_t used = session_->consume(std::string_view(input_).substr(consumed_));
    consumed_ += used;
    served_ = true;
    // A request has one deadline from its first byte, however the rest trickles in.
    if (was_idle || session_->state() != State::receiving) progressed_ = true;
    if (session_->state() == State::waiting) {
      // Posted, so that a grant which needs no wait still reaches a client that has only stopped sending.
      asio::post(socket_.get_executor(), [self = shared_from_this()] { self->look_for_end(); });
    }
    if (used == 0) break;
  }
  return false;
}

void Connection::flush() {
  if (tls_) tls_->encrypt(output_, input_ended_ || session_->state() == State::finished);
  if (output_.empty()) return;
  ErrorCode error;
  const std::size_t written = socket_.write_some(asio::buffer(output_), error);
  if (error && error != asio::error::would_block) return close();
  session_->on_sent();
  if (written < output_.size()) {
    blocked_.swap(output_);
    write_rest(written);
  }
  output_.clear();
  if (output_.capacity() > 4 * enough_to_send) output_.shrink_to_fit();
}

void Connection::write_rest(std::size_t written) {
  progressed_ = true;
  auto on_written = [this, self = shared_from_this(), written](const ErrorCode& error, std::size_t size) {
    if (error || closed()) return close();
    if (written + size < blocked_.size()) return write_rest(written + size);
    std::string().swap(blocked_);
    progressed_ = true;
    advance();
  };
  socket_.async_write_some(asio::buffer(blocked_) + written, std::move(on_written));
}

// Asio tries each read at once, which just after an answer nearly always finds nothing: one system call in three.
// It does not while a wait for errors is pending, so a connection that proves long-lived starts one. Such a read
// is woken only by what arrives later. So it is used only on a socket known to be drained, and look_for_end()
// catches an end of input that came together with the last bytes.
void Connection::read(bool drained) {
  reading_ = true;
  if (++reads_ == careful_reads) socket_.async_wait(Socket::wait_error, [](const ErrorCode&) {});
  if (drained || reads_ < careful_reads) {
    socket_.async_read_some(
        asio::buffer(read_buffer_),
        [self = shared_from_this()](const ErrorCode& error, std::size_t size) { self->on_read(error, size); });
  } else {
    socket_.async_wait(Socket::wait_read, [self = shared_from_this()](ErrorCode error) {
      const std::size_t size = error ? 0 : self->socket_.read_some(asio::buffer(self->read_buffer_), error);
      self->on_read(error, size);
    });
  }
}

void Connection::look_for_end() {
  if (closed() || input_ended_ || !client_gone()) return;
  if (session_->state() == State::waiting) return close();
  ErrorCode ignored;
  socket_.shutdown(Socket::shutdown_receive, ignored);  // wakes the pending read, and loses no input
}

void Connection::on_read(const ErrorCode& error, std::size_t size) {
  reading_ = false;
  has_read_ = true;
  if (closed()) return;
  if (error && error != asio::error::eof && error != asio::error::would_block) return close();

  input_.erase(0, std::exchange(consumed_, 0));
  const std::string_view received(read_buffer_.data(), size);
  if (!tls_) input_ += received;
  input_ended_ = error == asio::error::eof || (tls_ && !tls_->decrypt(received, input_));

  const bool drained = size < read_buffer_.size();
  if (!drained) read_buffer_.resize(std::min(4 * size, largest_read_size));
  advance(drained);
}

}  // namespace weir::server
