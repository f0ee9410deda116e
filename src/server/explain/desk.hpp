#pragma once

#include <memory>
#include <mutex>

#include "server/explain/question.hpp"
#include "server/http/errands.hpp"

namespace weir::server::explain {

/// Answers questions on a thread of its own, since an explanation waits for Redis. Thread-safe.
class Desk {
 public:
  Desk(Engine& engine, std::shared_ptr<const Rules> rules);

  void set_rules(std::shared_ptr<const Rules> rules);
  /// Null if too many are waiting.
  std::unique_ptr<http::Job> ask(Link& link, Question question);

 private:
  Engine* engine_;
  std::mutex mutex_;
  std::shared_ptr<const Rules> rules_;
  http::Errands errands_;
};

}  // namespace weir::server::explain
