#include "server/http/batch_job.hpp"

#include <utility>

namespace weir::server::http {

BatchJob::BatchJob(Link& link, UnsentTickets& unsent, Engine& engine, std::size_t size)
    : link_(&link), unsent_(&unsent), engine_(&engine), tickets_(engine) {
  constexpr std::size_t usual_answer_bytes = 128;
  body_.reserve(size * usual_answer_bytes);
}

void BatchJob::add(const Request& request) {
  if (sent_.size() < most_at_once) return send(request);
  held_back_.emplace_back(request);
}

void BatchJob::send(const Request& request) {
  try {
    Later<Permit> later = engine_->async_reserve(request);
    if (sent_.empty() && later.immediate() != nullptr) return write_item(*later.immediate(), !request.id.empty());
    sent_.push_back({.permit = std::move(later), .error = nullptr, .has_id = !request.id.empty()});
  } catch (const Error& error) {
    if (sent_.empty()) return write_item(error);
    sent_.push_back({.permit = {}, .error = std::current_exception()});
  }
}

void BatchJob::collect() {
  const auto answered = [this] {
    collect();
    if (stage() == Stage::done) link_->resume();
  };
  const Batch together;
  while (!sent_.empty() && !sent_.front().permit.when_ready(link_->scheduler(), answered)) {
    write_item(sent_.front());
    sent_.pop_front();
    for (; !held_back_.empty() && sent_.size() < most_at_once; held_back_.pop_front()) {
      send(held_back_.front().view());
    }
  }
}

void BatchJob::write_item(Item& ready) {
  try {
    if (ready.error) std::rethrow_exception(ready.error);
    Permit permit = std::move(ready.permit).get();
    write_item(permit, ready.has_id);
  } catch (const std::exception& error) {
    write_item(error);
  }
}

void BatchJob::write_item(const std::exception& error) {
  begin_item() += R"({"allowed":false,"error":)";
  append_problem(body_, status_of(error), error.what());
  body_ += '}';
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
