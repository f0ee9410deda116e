#include "server/connection.hpp"

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <sys/epoll.h>
#include <sys/socket.h>

#include <algorithm>
#include <cerrno>
#include <new>
#include <utility>

#include "server/log.hpp"
#include "server/socket_calls.hpp"
#include "weir/later.hpp"

namespace weir::server {
namespace {

constexpr std::size_t enough_to_send = 64 * 1024;
constexpr std::size_t worth_own_send = 32 * 1024;
constexpr std::size_t most_read_at_once = 64 * 1024;
constexpr std::size_t most_read_ahead = 256 * 1024;  // behind a waiter
constexpr std::size_t most_kept_while_idle = 4 * 1024;
constexpr std::size_t most_served_when_short = 1024;

// Closing with unread input resets the connection, which can destroy the refusal that the client has yet to read.
constexpr Duration linger = std::chrono::seconds{5};
constexpr Duration linger_when_stopping = std::chrono::seconds{1};
constexpr Duration patience_when_full = std::chrono::seconds{1};

}  // namespace

Connection::Connection(Arrival arrival, Poller& poller, Scheduler& scheduler)
    : client_(std::move(arrival)),
      poller_(&poller),
      scheduler_(&scheduler),
      session_(client_.listener->make_session(*this)),
      watched_(EPOLLIN | EPOLLRDHUP) {
  if (client_.listener->tls != nullptr) tls_.emplace(*client_.listener->tls);
  const int on = 1;
  setsockopt(client_.socket.get(), IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
  poller.add(client_.socket.get(), watched_, *this);
}

void Connection::tick(Instant now) {
  if (deadline_ && now >= *deadline_ && !closed()) session_->state() == State::waiting ? reset() : close();
  if (!closed() && parting()) part();
  if (closed()) return;
  session_->tick(now);
  if (std::exchange(progressed_, false)) {
    last_progress_ = now;
    return;
  }
  trim();
  if (std::chrono::floor<Duration>(now - last_progress_) < patience()) return;

  const bool can_explain = blocked_.empty() && !output_ended_;
  if (can_explain && !client_.admitted) {
    interrupt(Session::Interruption::too_many_connections);
  } else if (can_explain && session_->state() == State::receiving) {
    interrupt(Session::Interruption::slow_client);
  } else {
    close();
  }
}

void Connection::trim() {
  for (std::string* buffer : {&input_, &output_, &blocked_}) {
    if (buffer->empty() && buffer->capacity() > most_kept_while_idle) buffer->shrink_to_fit();
  }
  held_.resize(input_.capacity() + output_.capacity() + blocked_.capacity());
}

Duration Connection::patience() const {
  const Timeouts& timeouts = client_.listener->timeouts;
  if (!blocked_.empty()) return session_->patience_with_reader().value_or(timeouts.client);
  if (parting()) return timeouts.client;
  if (!client_.admitted) return patience_when_full;
  const State state = session_->state();
  if (state == State::finished) return deadline_ ? linger_when_stopping : linger;
  if (state == State::waiting || state == State::relaying || session_->awaits_store()) return forever;
  if (state == State::idle && session_->may_idle()) return forever;
  return state == State::idle && served_ ? timeouts.idle : timeouts.client;
}

void Connection::shut_down(Instant now) {
  deadline_ = now + client_.listener->timeouts.drain;
  if (closed() || session_->state() == State::finished || parting()) return;
  if (session_->state() == State::idle && blocked_.empty() && output_.empty() && !session_->says_goodbye()) {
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
  client_.seat.reset();
  client_.socket.close();
  for (std::string* buffer : {&input_, &output_, &blocked_}) buffer->clear();
  trim();
}

void Connection::reset() {
  const ::linger none{.l_onoff = 1, .l_linger = 0};
  setsockopt(client_.socket.get(), SOL_SOCKET, SO_LINGER, &none, sizeof none);
  close();
}

void Connection::drop_unread() {
  log::write(log::rare("answers_unread", log::Level::warning),
             "dropping clients that leave large answers unread, because there is no more room for those");
  reset();
}

void Connection::fail() {
  if (!closed()) reset();
}

void Connection::resume() {
  // Answers that come together are written together.
  if (resuming_) return;
  scheduler_->post([self = shared_from_this()] { self->guard([&] { self->catch_up(); }); });
  resuming_ = true;
}

void Connection::catch_up() {
  resuming_ = false;
  if (closed()) return;
  if (session_->state() == State::waiting && client_gone()) return close();
  if (input_ended_) confirm_delivery();
  const Batch batch;
  proceed();
}

void Connection::proceed() {
  if (closed()) return;
  progressed_ = true;
  guard([this] {
    session_->catch_up();
    advance();
  });
}

bool Connection::client_gone() const { return input_ended_ || pending_events(POLLRDHUP) != 0; }

int Connection::pending_events(short wanted) const {
  pollfd watched{.fd = client_.socket.get(), .events = wanted, .revents = 0};
  return poll(&watched, 1, 0) > 0 ? watched.revents : 0;
}

// A client that has only stopped sending looks like one that has gone, until it is written to. Then the first
// acknowledges, and the second resets the connection.
void Connection::part() {
  confirm_delivery();
  if (!session_->minds_delivery()) return close();
  if ((pending_events(0) & POLLERR) != 0) return close();
  if (session_->state() != State::waiting) return end_output();
  session_->on_sent();  // the wait must end now, and a ticket that may be in use is left to its lease
  close();
}

void Connection::confirm_delivery() {
  if (!session_->minds_delivery()) return;
  if (unacknowledged(client_.socket.get()) <= (output_ended_ ? 1U : 0U))
    session_->on_sent();  // the end counts as a byte
}

void Connection::end_output() {
  if (!std::exchange(output_ended_, true)) shutdown(client_.socket.get(), SHUT_WR);
}

void Connection::read(std::uint32_t events) {
  if (closed() || parting()) return;
  const bool client_left = (events & (EPOLLRDHUP | EPOLLHUP | EPOLLERR)) != 0;
  if (client_left && session_->state() == State::waiting) return close();
  if (!blocked_.empty()) {
    send(blocked_);
    if (!closed() && blocked_.empty()) session_->on_room();
  }
  unread_ = !closed() && (watched_ & EPOLLIN) != 0 && receive(client_left);
}

void Connection::work() {
  if (!closed() && blocked_.empty()) serve();
}

void Connection::write() { advance(std::exchange(unread_, false)); }

bool Connection::receive(bool client_left) {
  const std::span<char> buffer = poller_->read_buffer().first(Allowance::worth_reading(most_read_at_once));
  const ssize_t size = receive_now(client_.socket.get(), buffer);
  if (size < 0) {
    if (errno != EAGAIN) close();
    return false;
  }
  const std::string_view received(buffer.data(), size);
  if (!tls_) input_ += received;
  input_ended_ = received.empty() || (tls_ && !tls_->decrypt(received, input_));
  return client_left || received.size() == buffer.size();
}

void Connection::advance(bool unread) {
  for (bool more = true; more && !closed() && blocked_.empty();) {
    more = serve();
    flush();
  }
  if (closed()) return;
  if (abrupt_) return reset();
  session_->pass_on();
  if (conversation_over() && blocked_.empty()) return part();

  const bool finished = session_->state() == State::finished;
  if (finished && blocked_.empty()) end_output();
  if (finished || consumed_ == input_.size()) {
    input_.clear();
    consumed_ = 0;
  } else if (consumed_ > input_.size() / 2) {
    input_.erase(0, std::exchange(consumed_, 0));
  }

  if (!held_.resize(input_.capacity() + output_.capacity() + blocked_.capacity())) {
    trim();
    if (blocked_.size() > Allowance::uncounted_bytes && Allowance::swamped()) return drop_unread();
  }

  const bool reads_ahead = !session_->takes_input() || !blocked_.empty();
  const std::size_t most_unconsumed = reads_ahead ? Allowance::worth_reading(most_read_ahead) : most_read_ahead;
  std::uint32_t wanted = EPOLLRDHUP;
  if (!input_ended_ && input_.size() - consumed_ < most_unconsumed) wanted |= EPOLLIN;
  if (!blocked_.empty()) wanted |= EPOLLOUT;
  if (std::exchange(watched_, wanted) != wanted || unread) poller_->change(client_.socket.get(), wanted, *this);
}

bool Connection::serve() {
  while (consumed_ < input_.size() && session_->takes_input()) {
    if (output_.size() >= enough_to_send) return true;
    if (!client_.admitted) {
      session_->interrupt(Session::Interruption::too_many_connections);
      break;
    }
    // What is left of the reserve is for work that cannot fail as safely as a connection can.
    if (MemoryReserve::running_out() && input_.size() - consumed_ > most_served_when_short) throw std::bad_alloc();
    const bool was_idle = session_->state() == State::idle;
    const std::size_t used = session_->consume(std::string_view(input_).substr(consumed_));
    consumed_ += used;
    served_ = true;
    // A request has one deadline from its first byte, however the rest trickles in.
    if (was_idle || session_->state() != State::receiving) progressed_ = true;
    if (used == 0) break;
  }
  return false;
}

void Connection::flush() {
  if (tls_) tls_->encrypt(output_, !abrupt_ && (conversation_over() || session_->state() == State::finished));
  if (output_.empty()) return;
  send(output_);
  if (closed()) return;
  if (!input_ended_) session_->on_sent();
  if (!output_.empty()) blocked_.swap(output_);
}

void Connection::relay(std::string_view bytes) {
  if (bytes.size() < worth_own_send || tls_ || !blocked_.empty()) {
    output_ += bytes;
    return;
  }
  // A failure is left for the next send to meet, since the session must outlive this call.
  const auto sent = static_cast<std::size_t>(std::max<ssize_t>(send_now(client_.socket.get(), output_, bytes), 0));
  const std::size_t of_output = std::min(sent, output_.size());
  blocked_.append(output_, of_output).append(bytes.substr(sent - of_output));
  output_.clear();
}

void Connection::send(std::string& bytes) {
  const ssize_t sent = send_now(client_.socket.get(), bytes);
  if (sent >= 0) {
    bytes.erase(0, sent);
    progressed_ = true;
  } else if (errno != EAGAIN) {
    close();
  }
}

}  // namespace weir::server
