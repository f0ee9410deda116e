#include "server/explain/desk.hpp"

#include <utility>

#include "server/http/answers.hpp"

namespace weir::server::explain {

struct Desk::Errand : detail::Promise {
  Question question;
  std::string report;
};

class Desk::ReportJob final : public http::Job {
 public:
  ReportJob(Link& link, const std::shared_ptr<Errand>& errand)
      : errand_(errand), done_(link, Later<bool>(errand)) {}

  [[nodiscard]] Stage stage() const override { return done_.stage(); }
  http::Response answer() override {
    done_.take();
    return {http::Status::ok, http::json_type, errand_->report};
  }

 private:
  std::shared_ptr<Errand> errand_;
  server::Question<bool> done_;
};

Desk::Desk(Engine& engine, std::shared_ptr<const Rules> rules)
    : engine_(&engine), rules_(std::move(rules)), thread_([this](const std::stop_token& stop) { run(stop); }) {}

void Desk::set_rules(std::shared_ptr<const Rules> rules) {
  const std::lock_guard lock(mutex_);
  rules_.swap(rules);
}

std::unique_ptr<http::Job> Desk::ask(Link& link, Question question) {
  const auto errand = std::make_shared<Errand>();
  errand->question = std::move(question);
  const std::lock_guard lock(mutex_);
  if (queue_.size() >= most_queued) return nullptr;
  queue_.push_back(errand);
  asked_.notify_one();
  return std::make_unique<ReportJob>(link, errand);
}

void Desk::run(const std::stop_token& stop) {
  std::unique_lock lock(mutex_);
  while (asked_.wait(lock, stop, [this] { return !queue_.empty(); }) && !stop.stop_requested()) {
    const std::shared_ptr<Errand> errand = std::move(queue_.front());
    const std::shared_ptr<const Rules> rules = rules_;
    queue_.pop_front();
    lock.unlock();
    try {
      errand->report = answer(errand->question, *engine_, *rules, Source::server);
    } catch (const std::exception&) {
      errand->error = std::current_exception();
    }
    errand->keep();
    lock.lock();
  }
}

}  // namespace weir::server::explain
