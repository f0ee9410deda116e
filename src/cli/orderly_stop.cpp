#include "cli/orderly_stop.hpp"

namespace weir::cli {

OrderlyStop::OrderlyStop() {
  sigemptyset(&watched_);
  for (const int number : {SIGINT, SIGTERM, SIGHUP}) {
    struct sigaction action{};
    sigaction(number, nullptr, &action);
    if (action.sa_handler != SIG_IGN) sigaddset(&watched_, number);  // as under nohup
  }
  sigset_t held = watched_;
  sigaddset(&held, SIGPIPE);
  pthread_sigmask(SIG_BLOCK, &held, &mask_before_);
  watcher_ = std::jthread([this](const std::stop_token& done) { watch(done); });
}

OrderlyStop::~OrderlyStop() {
  watcher_ = {};
  pthread_sigmask(SIG_SETMASK, &mask_before_, nullptr);
}

void OrderlyStop::watch(const std::stop_token& done) {
  constexpr timespec moment{.tv_sec = 0, .tv_nsec = 20'000'000};
  while (!done.stop_requested()) {
    const int number = sigtimedwait(&watched_, nullptr, &moment);
    if (number < 0) continue;
    pthread_sigmask(SIG_UNBLOCK, &watched_, nullptr);
    source_.request_stop();
    std::raise(number);
  }
}

}  // namespace weir::cli
