#pragma once

#include <memory>
#include <mutex>

#include "server/explain/question.hpp"
#include "server/http/api.hpp"
#include "server/http/errands.hpp"

namespace weir::server::explain {

/// Answers questions on a thread of its own, since an explanation waits for Redis. Thread-safe.
class Desk final : public http::Explainer {
 public:
  Desk(Engine& engine, std::shared_ptr<const Rules> rules);

  void set_rules(std::shared_ptr<const Rules> rules);
  std::unique_ptr<http::Job> ask(Link& link, std::string_view target, std::string_view body) override;

 private:
  Engine* engine_;
  std::mutex mutex_;
  std::shared_ptr<const Rules> rules_;
  http::Errands errands_;
};

}  // namespace weir::server::explain
