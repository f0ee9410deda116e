#include "server/poller.hpp"

#include <sys/epoll.h>

#include <array>
#include <cerrno>
#include <system_error>

namespace weir::server {
namespace {

constexpr std::size_t read_size = 64 * 1024;
constexpr int events_at_once = 256;

int checked(int result) {
  if (result < 0) throw std::system_error(errno, std::generic_category(), "epoll");
  return result;
}

}  // namespace

Poller::Poller() : epoll_(checked(epoll_create1(EPOLL_CLOEXEC))), read_buffer_(read_size) {}

void Poller::add(int socket, std::uint32_t events, Watcher& watcher) { control(EPOLL_CTL_ADD, socket, events, watcher); }

void Poller::change(int socket, std::uint32_t events, Watcher& watcher) {
  control(EPOLL_CTL_MOD, socket, events, watcher);
}

void Poller::control(int operation, int socket, std::uint32_t events, Watcher& watcher) {
  epoll_event wanted{.events = events | EPOLLET, .data = {.ptr = &watcher}};
  checked(epoll_ctl(epoll_.get(), operation, socket, &wanted));
}

void Poller::dispatch() {
  std::array<epoll_event, events_at_once> ready;
  const int count = epoll_wait(epoll_.get(), ready.data(), events_at_once, 0);
  for (int i = 0; i < count; ++i) static_cast<Watcher*>(ready[i].data.ptr)->on_ready(ready[i].events);
}

}  // namespace weir::server
