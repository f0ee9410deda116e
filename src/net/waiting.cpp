#include "net/waiting.hpp"

#include <poll.h>
#include <pthread.h>
#include <sys/eventfd.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <system_error>

namespace weir::net {
namespace {

class BlockedSignals {
 public:
  BlockedSignals() {
    sigset_t all;
    ::sigfillset(&all);
    // A fault must still reach the program's crash handler.
    for (const int fault : {SIGSEGV, SIGBUS, SIGFPE, SIGILL}) ::sigdelset(&all, fault);
    ::pthread_sigmask(SIG_SETMASK, &all, &before_);
  }
  BlockedSignals(const BlockedSignals&) = delete;
  BlockedSignals& operator=(const BlockedSignals&) = delete;
  ~BlockedSignals() { ::pthread_sigmask(SIG_SETMASK, &before_, nullptr); }

 private:
  sigset_t before_{};
};

}  // namespace

void throw_system_error(int code) { throw Broken(std::generic_category().message(code)); }

Bell::Bell() : event_(::eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)) {
  if (event_.get() < 0) throw_system_error(errno);
}

void Bell::ring() const { ::eventfd_write(event_.get(), 1); }

void Bell::clear() const {
  eventfd_t ignored = 0;
  ::eventfd_read(event_.get(), &ignored);
}

bool Bell::wait(Instant until) const { return wait_for(-1, 0, this, until).rung; }

Woken wait_for(int descriptor, short events, const Bell* bell, Instant until) {
  std::array<pollfd, 2> watched{{{descriptor, events, 0}, {bell != nullptr ? bell->descriptor() : -1, POLLIN, 0}}};
  for (;;) {
    const std::chrono::nanoseconds left = std::max(until - Steady::now(), Steady::duration{});
    const timespec timeout{.tv_sec = left.count() / std::nano::den, .tv_nsec = left.count() % std::nano::den};
    if (::ppoll(watched.data(), watched.size(), until == Instant::max() ? nullptr : &timeout, nullptr) >= 0 ||
        errno != EINTR) {
      return {.ready = watched[0].revents != 0, .rung = watched[1].revents != 0};
    }
  }
}

void Patience::await(int descriptor, short events) const {
  const Instant until = longest_silence ? std::min(deadline, Steady::now() + *longest_silence) : deadline;
  const Woken woken = wait_for(descriptor, events, interrupt, until);
  if (woken.rung) throw Interrupted();
  if (!woken.ready) throw TimedOut("no answer in time");
}

std::thread start_thread(const char* name, std::function<void()> work) {
  const BlockedSignals inherited;
  try {
    return std::thread([name, work = std::move(work)] {
      ::pthread_setname_np(::pthread_self(), name);
      work();
    });
  } catch (const std::system_error& error) {
    throw Broken(std::string("cannot start a thread: ") + error.what());
  }
}

}  // namespace weir::net
