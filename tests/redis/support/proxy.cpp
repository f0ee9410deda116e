#include "redis/support/proxy.hpp"

#include <netinet/tcp.h>
#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <deque>
#include <system_error>
#include <vector>

namespace weir::testing {
namespace {

using Clock = std::chrono::steady_clock;

void turn_on(int socket, int level, int option) {
  const int on = 1;
  ::setsockopt(socket, level, option, &on, sizeof on);
}

/// One direction of a connection.
struct Flow {
  struct Chunk {
    Clock::time_point due;
    std::string bytes;
  };

  /// False once either end has closed.
  bool move(Clock::duration delay, bool drop) {
    std::array<char, 65'536> buffer;
    const ssize_t got = ::recv(from, buffer.data(), buffer.size(), MSG_DONTWAIT);
    if (got > 0 && !drop) held.push_back({Clock::now() + delay, std::string(buffer.data(), got)});
    if (got == 0 || (got < 0 && errno != EAGAIN)) return false;
    while (!held.empty() && held.front().due <= Clock::now()) {
      std::string& bytes = held.front().bytes;
      const ssize_t sent = ::send(to, bytes.data(), bytes.size(), MSG_DONTWAIT | MSG_NOSIGNAL);
      if (sent < 0) return errno == EAGAIN;
      if (bytes.erase(0, sent).empty()) held.pop_front();
    }
    return true;
  }

  int from;
  int to;
  std::deque<Chunk> held{};
};

}  // namespace

struct Proxy::Link {
  Link(int client, int server) : requests{client, server}, replies{server, client} {}
  Link(const Link&) = delete;
  Link& operator=(const Link&) = delete;
  ~Link() {
    for (const int socket : {requests.from, replies.from}) {
      ::shutdown(socket, SHUT_RDWR);  // close() alone does nothing while another thread polls it
      ::close(socket);
    }
  }

  Flow requests;
  Flow replies;
  bool silent = false;
};

Proxy::Proxy(std::uint16_t target) : listener_(::socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0)), target_(target) {
  turn_on(listener_, SOL_SOCKET, SO_REUSEADDR);
  const sockaddr_in address = loopback(port());
  if (::bind(listener_, reinterpret_cast<const sockaddr*>(&address), sizeof address) != 0 ||
      ::listen(listener_, SOMAXCONN) != 0) {
    throw std::system_error(errno, std::generic_category(), "the proxy cannot listen");
  }
  thread_ = std::thread([this] { run(); });
}

Proxy::~Proxy() {
  stopping_ = true;
  thread_.join();
  ::close(listener_);
}

void Proxy::cut() {
  const std::lock_guard lock(mutex_);
  links_.clear();
}

void Proxy::silence() {
  const std::lock_guard lock(mutex_);
  for (Link& link : links_) link.silent = true;
}

void Proxy::run() {
  std::vector<pollfd> watched{{listener_, POLLIN, 0}};
  while (!stopping_) {
    ::poll(watched.data(), watched.size(), 1);
    const std::lock_guard lock(mutex_);
    if (watched.front().revents != 0) accept();
    links_.remove_if([&](Link& link) { return !relay(link); });
    watched.resize(1);
    for (const Link& link : links_) {
      watched.insert(watched.end(), {{link.requests.from, POLLIN, 0}, {link.replies.from, POLLIN, 0}});
    }
  }
}

void Proxy::accept() {
  const int client = ::accept4(listener_, nullptr, nullptr, SOCK_CLOEXEC);
  if (client < 0) return;
  const int server = ::socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
  for (const int socket : {client, server}) turn_on(socket, IPPROTO_TCP, TCP_NODELAY);
  links_.emplace_back(client, server);
  const sockaddr_in address = loopback(target_);
  if (::connect(server, reinterpret_cast<const sockaddr*>(&address), sizeof address) != 0) links_.pop_back();
}

bool Proxy::relay(Link& link) {
  return link.requests.move({}, link.silent) && link.replies.move(delay_.load(), link.silent || drop_);
}

}  // namespace weir::testing
