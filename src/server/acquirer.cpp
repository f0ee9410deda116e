#include "server/acquirer.hpp"

#include <utility>

namespace weir::server {

bool Acquirer::is_final(const Decision& decision, Duration wait) {
  return decision.delay() == Duration::zero() && !worth_waiting(decision, wait);
}

Acquirer::Acquirer(Link& link, UnsentTickets& unsent, Engine& engine, const Request& request, Duration wait,
                   Later<Permit> first_try)
    : link_(&link), unsent_(&unsent), wait_(wait), has_id_(!request.id.empty()), first_try_(std::move(first_try)) {
  if (wait > Duration::zero()) second_try_ = engine.async_decide(request, wait);  // copies the request, and no more
  const auto answered = [this] {
    take_first_try();
    link_->resume();
  };
  if (!first_try_.when_ready(link.scheduler(), answered)) take_first_try();
}

Acquirer::~Acquirer() { permit_.cancel(); }

void Acquirer::take_first_try() {
  stage_ = Stage::done;
  try {
    permit_ = std::move(first_try_).get();
    if (worth_waiting(permit_, wait_)) return queue();
    const Duration delay = std::exchange(detail::ruling_of(permit_).delay, Duration::zero());
    if (delay > Duration::zero()) sit_out(delay);
  } catch (const std::exception&) {
    error_ = std::current_exception();
  }
}

void Acquirer::queue() {
  pending_ = std::move(*second_try_).start(link_->scheduler(), [this](Permit permit, std::exception_ptr error) {
    permit_ = std::move(permit);
    error_ = std::move(error);
    finish();
  });
  stage_ = Stage::waiting;
}

void Acquirer::sit_out(Duration delay) {
  delay_.set(link_->scheduler(), delay, [this] { finish(); });
  stage_ = Stage::waiting;
}

void Acquirer::finish() {
  stage_ = Stage::done;
  link_->resume();
}

Decision Acquirer::take() {
  if (error_) std::rethrow_exception(error_);
  Permit permit = std::move(permit_);
  unsent_->take(permit, has_id_);
  return Decision(permit);
}

}  // namespace weir::server
