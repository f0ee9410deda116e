#include "server/http/batch_job.hpp"

#include <utility>

namespace weir::server::http {

BatchJob::BatchJob(Link& link, UnsentTickets& unsent, Engine& engine, std::size_t size)
    : link_(&link), unsent_(&unsent), engine_(&engine), tickets_(engine) {
  constexpr std::size_t usual_answer_bytes = 128;
  body_.reserve(size * usual_answer_bytes);
}

void BatchJob::add(const Request& request) {
  try {
    Later<Permit> later = engine_->async_reserve(request);
    if (items_.empty() && later.immediate() != nullptr) return write_item(*later.immediate(), !request.id.empty());
    items_.push_back({.permit = std::move(later), .error = nullptr, .has_id = !request.id.empty()});
  } catch (const Error&) {
    items_.push_back({.permit = {}, .error = std::current_exception()});
  }
}

void BatchJob::collect() {
  const auto answered = [this] {
    collect();
    if (stage() == Stage::done) link_->resume();
  };
  for (; next_ < items_.size(); ++next_) {
    Item& item = items_[next_];
    if (item.permit.when_ready(link_->scheduler(), answered)) return;
    try {
      if (item.error) std::rethrow_exception(item.error);
      Permit permit = std::move(item.permit).get();
      write_item(permit, item.has_id);
    } catch (const std::exception& error) {
      begin_item() += R"({"allowed":false,"error":)";
      append_problem(body_, status_of(error), error.what());
      body_ += '}';
    }
  }
}

void BatchJob::write_item(Permit& permit, bool has_id) {
  tickets_.take(permit, has_id);
  append_decision(begin_item(), permit);
}

std::string& BatchJob::begin_item() { return body_.size() > 1 ? body_ += ',' : body_; }

Response BatchJob::answer() {
  unsent_->take_all(tickets_);
  return {Status::ok, json_type, body_ += ']'};
}

}  // namespace weir::server::http
