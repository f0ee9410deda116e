#include "server/explain/desk.hpp"

#include <utility>

#include "server/http/answers.hpp"

namespace weir::server::explain {

Desk::Desk(Engine& engine, std::shared_ptr<const Rules> rules) : engine_(&engine), rules_(std::move(rules)) {}

void Desk::set_rules(std::shared_ptr<const Rules> rules) {
  const std::lock_guard lock(mutex_);
  rules_.swap(rules);
}

std::unique_ptr<http::Job> Desk::ask(Link& link, std::string_view target, std::string_view body) {
  Question question{std::string(target), std::string(body)};
  const std::lock_guard lock(mutex_);
  auto task = [asked = std::move(question), engine = engine_, rules = rules_](const std::stop_token& /*stop*/) {
    return http::Errands::Answer{http::Status::ok, http::json_type, answer(asked, *engine, *rules, Source::server)};
  };
  return errands_.start(link, std::move(task));
}

}  // namespace weir::server::explain
