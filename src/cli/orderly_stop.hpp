#pragma once

#include <csignal>
#include <stop_token>
#include <thread>

namespace weir::cli {

/// While it lives, SIGINT, SIGTERM and SIGHUP end the process only after its token's callbacks have run, and a
/// closed pipe does so only once it is destroyed. A second signal ends it at once. Make it before any other thread.
class OrderlyStop {
 public:
  OrderlyStop();
  OrderlyStop(const OrderlyStop&) = delete;
  OrderlyStop& operator=(const OrderlyStop&) = delete;
  ~OrderlyStop();

  [[nodiscard]] std::stop_token token() const { return source_.get_token(); }

 private:
  void watch(const std::stop_token& done);

  sigset_t watched_{};
  sigset_t mask_before_{};
  std::stop_source source_;
  std::jthread watcher_;
};

}  // namespace weir::cli
