#include "server/http/batch_job.hpp"

#include <utility>

namespace weir::server::http {

void BatchJob::add(const Request& request) {
  Item item = submit(request);
  if (items_.empty() && item.permit.ready()) return write(item);
  items_.push_back(std::move(item));
}

BatchJob::Item BatchJob::submit(const Request& request) const {
  try {
    return {.permit = engine_->async_reserve(request), .error = nullptr, .has_id = !request.id.empty()};
  } catch (const Error&) {
    return {.permit = {}, .error = std::current_exception()};
  }
}

void BatchJob::collect() {
  const auto answered = [this] {
    collect();
    if (stage() == Stage::done) link_->resume();
  };
  for (; next_ < items_.size(); ++next_) {
    if (items_[next_].permit.when_ready(link_->scheduler(), answered)) return;
    write(items_[next_]);
  }
}

void BatchJob::write(Item& item) {
  if (body_.size() > 1) body_ += ',';
  try {
    if (item.error) std::rethrow_exception(item.error);
    Permit permit = std::move(item.permit).get();
    tickets_.take(permit, item.has_id);
    append_decision(body_, permit);
  } catch (const std::exception& error) {
    body_ += R"({"allowed":false,"error":)";
    append_problem(body_, status_of(error), error.what());
    body_ += '}';
  }
}

Response BatchJob::answer() {
  unsent_->take_all(tickets_);
  return {Status::ok, json_type, body_ += ']'};
}

}  // namespace weir::server::http
