#pragma once

#include <condition_variable>
#include <deque>
#include <functional>
#include <memory>
#include <mutex>
#include <stop_token>
#include <string>
#include <string_view>
#include <thread>

#include "server/http/job.hpp"

namespace weir::server::http {

/// Works out, in turn and on a thread of its own, the answers that may block on Redis or a disk. Those that have
/// not begun when it is destroyed are dropped. Thread-safe.
class Errands {
 public:
  struct Answer {
    Status status = Status::ok;
    std::string_view type{};  ///< a literal, as are the headers
    std::string body{};
    std::string_view headers{};

    [[nodiscard]] Response response() const { return {status, type, body, headers}; }
  };
  /// It may outlast the connection. What it throws is the request's error.
  using Task = std::function<Answer(const std::stop_token&)>;

  Errands();
  /// Null if too many are waiting.
  std::unique_ptr<Job> start(Link& link, Task task);

 private:
  struct Errand;
  class ErrandJob;

  void run(const std::stop_token& stop);

  std::mutex mutex_;
  std::condition_variable_any posted_;
  std::deque<std::shared_ptr<Errand>> waiting_;
  std::jthread thread_;
};

}  // namespace weir::server::http
