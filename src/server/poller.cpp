#include "server/poller.hpp"

#include <sys/epoll.h>

#include <array>
#include <cerrno>
#include <system_error>
#include <thread>
#include <utility>

#include "weir/later.hpp"

namespace weir::server {
namespace {

constexpr std::size_t read_size = 256 * 1024;
constexpr int events_at_once = 256;

// A thread that keeps just ahead of many clients spends much of its time waking for a request or two. So, as a
// network card does with interrupts, it lets a few gather. A few clients, however fast, are never held up.
constexpr std::chrono::milliseconds window_length{1};
constexpr int crowd = 32;
constexpr std::chrono::microseconds gathering_time{30};  // the kernel's timer slack adds up to 50

int checked(int result) {
  if (result < 0) throw std::system_error(errno, std::generic_category(), "epoll");
  return result;
}

}  // namespace

Poller::Poller() : epoll_(checked(epoll_create1(EPOLL_CLOEXEC))), read_buffer_(read_size) {}

void Poller::add(int socket, std::uint32_t events, Watcher& watcher) {
  control(EPOLL_CTL_ADD, socket, events, watcher);
}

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
  const bool gather = crowded() && count < crowd / 2;
  const auto for_each_ready = [&](auto step) {
    for (int i = 0; i < count; ++i) {
      Watcher& watcher = *static_cast<Watcher*>(ready[i].data.ptr);
      watcher.guard([&] { step(watcher, ready[i].events); });
    }
  };
  for_each_ready([this](Watcher& watcher, std::uint32_t events) {
    if (std::exchange(watcher.counted_in_, window_) != window_) ++ready_in_window_;
    watcher.read(events);
  });
  {
    const Batch batch;  // requests that came together go to a shared store together
    for_each_ready([](Watcher& watcher, std::uint32_t /*events*/) { watcher.work(); });
  }
  for_each_ready([](Watcher& watcher, std::uint32_t /*events*/) { watcher.write(); });
  if (gather) std::this_thread::sleep_for(gathering_time);
}

bool Poller::crowded() {
  const Instant now = std::chrono::steady_clock::now();
  if (now - window_ >= window_length) {
    crowded_ = std::exchange(ready_in_window_, 0) >= crowd && now - window_ < 2 * window_length;
    window_ = now;
  }
  return crowded_;
}

}  // namespace weir::server
