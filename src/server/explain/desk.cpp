#include "server/explain/desk.hpp"

#include <utility>

#include "server/http/answers.hpp"

namespace weir::server::explain {

struct Desk::Errand : detail::Promise {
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

Desk::Desk(Engine& engine, std::shared_ptr<const Rules> rules) : engine_(&engine), rules_(std::move(rules)) {}

void Desk::set_rules(std::shared_ptr<const Rules> rules) {
  const std::lock_guard lock(mutex_);
  rules_.swap(rules);
}

std::unique_ptr<http::Job> Desk::ask(Link& link, Question question) {
  const auto errand = std::make_shared<Errand>();
  const std::lock_guard lock(mutex_);
  auto task = [errand, asked = std::move(question), engine = engine_, rules = rules_](const std::stop_token&) {
    try {
      errand->report = answer(asked, *engine, *rules, Source::server);
    } catch (const std::exception&) {
      errand->error = std::current_exception();
    }
    errand->keep();
  };
  return thread_.post(std::move(task)) ? std::make_unique<ReportJob>(link, errand) : nullptr;
}

}  // namespace weir::server::explain
