#include "server/gateway/socket_channel.hpp"

#include <sys/epoll.h>

#include <cerrno>
#include <system_error>
#include <utility>

#include "server/allowance.hpp"
#include "server/gateway/head.hpp"
#include "server/socket_calls.hpp"

namespace weir::server::gateway {
namespace {

constexpr std::uint32_t channel_events = EPOLLIN | EPOLLOUT | EPOLLRDHUP;
constexpr int reads_in_a_turn = 16;

// Many servers close an idle connection after 5 s, and a request that crosses that close is lost.
constexpr std::chrono::seconds longest_idle{4};
/// So that busy connections too follow a name to its new address.
constexpr std::chrono::minutes longest_reuse{5};
constexpr std::chrono::seconds patience_with_endpoint{2};

}  // namespace

SocketChannel::SocketChannel(Poller& poller, IdleChannels& idle, User& user)
    : poller_(&poller), idle_(&idle), user_(&user) {}

void SocketChannel::lend_to(User& user) {
  user_ = &user;
  reused_ = true;
  sent_on_loan_ = 0;
}

void SocketChannel::dial(std::shared_ptr<const Directions> directions) {
  directions_ = std::move(directions);
  stage_ = Stage::dialing;
  dial_next({});
}

void SocketChannel::dial_next(std::string cause) {
  since_.reset();
  writable_ = unread_ = hung_up_ = false;
  while (endpoints_tried_ < directions_->endpoints.size()) {
    try {
      socket_.emplace(net::start_connecting(directions_->endpoints[endpoints_tried_++]));
      return poller_->add(socket_->get(), channel_events, *this);
    } catch (const net::Starved& error) {
      return give_up(error.what(), true);
    } catch (const net::Broken& error) {
      cause = error.what();
    } catch (const std::system_error& error) {  // the poller has no room
      return give_up(error.what(), true);
    }
  }
  give_up(cause);
}

void SocketChannel::give_up(std::string_view cause, bool starved) {
  user_->link().resume();
  end(starved ? Ending::starved : Ending::broken, cause);
}

void SocketChannel::tick(Instant now) {
  too_old_ = now - born_ >= longest_reuse;
  if (!since_) since_ = now;
  if (stage_ == Stage::dialing && endpoints_tried_ < directions_->endpoints.size()) {
    if (now - *since_ >= patience_with_endpoint) dial_next({});
  } else if (is_open() && user_ == nullptr && now - *since_ >= longest_idle) {
    close();
  }
}

void SocketChannel::read(std::uint32_t events) {
  hung_up_ |= (events & (EPOLLRDHUP | EPOLLHUP | EPOLLERR)) != 0;
  unread_ |= hung_up_ || (events & EPOLLIN) != 0;
  writable_ = hung_up_ || (events & EPOLLOUT) != 0;
}

void SocketChannel::work() {
  if (closed()) return;
  if (user_ != nullptr) served_link_ = &user_->link();
  if (stage_ == Stage::dialing && writable_) finish_dialing();
  if (writable_ && backed_up()) {
    flush();
    if (is_open() && !backed_up() && user_ != nullptr) user_->on_writable();
  }
  if (may_receive()) receive();
}

void SocketChannel::write() {
  for (int reads = 1;; ++reads) {
    if (served_link_ != nullptr) std::exchange(served_link_, nullptr)->proceed();
    if (!may_receive()) return;
    if (reads == reads_in_a_turn) return read_on();
    if (user_ != nullptr) served_link_ = &user_->link();
    receive();
  }
}

void SocketChannel::fail() {
  if (served_link_ == nullptr && user_ != nullptr) served_link_ = &user_->link();
  if (served_link_ != nullptr) std::exchange(served_link_, nullptr)->fail();
  if (user_ == nullptr) close();
}

void SocketChannel::read_on() {
  if (unread_) poller_->change(socket_->get(), channel_events, *this);
}

void SocketChannel::finish_dialing() {
  try {
    net::check_connected(socket_->get());
    if (directions_->tls) tls_.emplace(*directions_->tls, std::vector{directions_->host}, unsent_);
  } catch (const net::Broken& error) {
    return dial_next(error.what());
  }
  stage_ = tls_ ? Stage::shaking_hands : Stage::open;
  if (!tls_) user_->on_writable();
}

bool SocketChannel::may_receive() const {
  return unread_ &&
         (stage_ == Stage::shaking_hands || (is_open() && (user_ == nullptr || !user_->link().backed_up())));
}

void SocketChannel::receive() {
  const std::span<char> buffer =
      poller_->read_buffer().first(Allowance::worth_reading(poller_->read_buffer().size()));
  const ssize_t size = receive_now(socket_->get(), buffer);
  unread_ = size > 0 && (hung_up_ || std::cmp_equal(size, buffer.size()));
  if (size > 0) {
    const std::string_view received(buffer.data(), size);
    return tls_ ? decrypt(received) : deliver(received);
  }
  if (size == 0) return end(reset_ ? Ending::broken : Ending::closed, "it closed the connection");
  if (errno == EAGAIN) return;
  reset_ = true;
  end(Ending::broken, std::generic_category().message(errno));
}

void SocketChannel::decrypt(std::string_view received) {
  std::string plain;
  try {
    plain = tls_->decrypt(received, unsent_);
  } catch (const net::Broken& error) {
    reset_ = !tls_->closed();
    return end(reset_ ? Ending::broken : Ending::closed, error.what());
  }
  flush();
  if (stage_ == Stage::shaking_hands && tls_->established()) {
    stage_ = Stage::open;
    user_->on_writable();
  }
  if (!plain.empty() && !closed()) deliver(plain);
  if (!closed() && tls_->closed()) end(Ending::closed, "it closed the connection");
}

void SocketChannel::deliver(std::string_view bytes) { user_ != nullptr ? user_->on_bytes(bytes) : close(); }

void SocketChannel::send(std::string_view bytes) {
  if (bytes.empty() || deaf_) return;
  if (!tls_) {
    unsent_ += bytes.substr(backed_up() ? 0 : transmit(bytes));
    return;
  }
  try {
    tls_->encrypt(bytes, unsent_);
  } catch (const net::Broken&) {
    deaf_ = true;
  }
  flush();
}

void SocketChannel::flush() {
  if (backed_up()) unsent_.erase(0, transmit(unsent_));
}

std::size_t SocketChannel::transmit(std::string_view bytes) {
  const ssize_t sent = send_now(socket_->get(), bytes);
  if (sent >= 0) {
    sent_on_loan_ += sent;
    return sent;
  }
  if (errno == EAGAIN) return 0;
  deaf_ = true;
  reset_ |= errno == ECONNRESET;  // a read would no longer tell
  return bytes.size();
}

// Each segment from a peer acknowledges all that it has received, except a reset.
bool SocketChannel::was_stale() const {
  return reused_ && (sent_on_loan_ == 0 || (!reset_ && unacknowledged(socket_->get()) >= sent_on_loan_));
}

void SocketChannel::release(bool reusable) {
  user_ = nullptr;
  const bool sound = is_open() && !backed_up() && !deaf_ && !hung_up_ && !too_old_ && !(tls_ && tls_->closed());
  char surplus = 0;
  if (!reusable || !sound || idle_->full() ||
      (std::exchange(unread_, false) && receive_now(socket_->get(), {&surplus, 1}) >= 0)) {
    stage_ = Stage::closed;  // it is not among the idle
    return close();
  }
  since_.reset();
  recycle(unsent_);
  idle_->add(*this);
}

void SocketChannel::end(Ending ending, std::string_view cause) {
  user_ != nullptr ? user_->on_end(ending, cause) : close();
}

void SocketChannel::close() {
  if (is_open()) idle_->remove(*this);
  stage_ = Stage::closed;
  unread_ = false;
  socket_.reset();
  tls_.reset();
  unsent_.clear();
  unsent_.shrink_to_fit();
}

}  // namespace weir::server::gateway
