#pragma once

#include <condition_variable>
#include <cstddef>
#include <deque>
#include <memory>
#include <mutex>
#include <stop_token>
#include <thread>

#include "server/explain/question.hpp"
#include "server/http/job.hpp"

namespace weir::server::explain {

/// Answers questions on a thread of its own, since an explanation waits for Redis. Thread-safe.
class Desk {
 public:
  static constexpr std::size_t most_queued = 64;

  Desk(Engine& engine, std::shared_ptr<const Rules> rules);

  void set_rules(std::shared_ptr<const Rules> rules);
  /// Null if too many are waiting.
  std::unique_ptr<http::Job> ask(Link& link, Question question);

 private:
  struct Errand;
  class ReportJob;

  void run(const std::stop_token& stop);

  Engine* engine_;
  std::mutex mutex_;
  std::condition_variable_any asked_;
  std::shared_ptr<const Rules> rules_;
  std::deque<std::shared_ptr<Errand>> queue_;
  std::jthread thread_;
};

}  // namespace weir::server::explain
