#include "replay/time_order.hpp"

#include <algorithm>
#include <functional>
#include <string>

namespace weir::replay {

std::optional<Event> TimeOrder::next() {
  while (true) {
    const Held* first = earliest();
    if (first != nullptr && (drained_ || first->at <= newest_ - max_disorder || bytes_ > max_bytes_)) {
      return take_earliest();
    }
    if (drained_) return std::nullopt;
    if (auto event = source_.next()) {
      hold(unless_late(std::move(*event)));
    } else {
      drained_ = true;
    }
  }
}

Event TimeOrder::unless_late(Event event) {
  const Time at = event.at().value_or(newest_);
  const bool within_reach = at >= newest_ - max_disorder;
  if (within_reach && at >= passed_on_) return event;
  ++late_;
  const std::string how_late =
      within_reach ? "too many events to hold in memory lie between it and line "
                   : "it is more than " + std::to_string(max_disorder.count()) + " minutes behind line ";
  return Event::broken(event.line(),
                       "late: " + how_late + std::to_string(newest_line_) + "; sort the file by time");
}

void TimeOrder::hold(Event event) {
  Held held{.at = event.at().value_or(newest_), .event = std::move(event)};
  bytes_ += held.bytes();
  if (held.at > newest_) {
    newest_ = held.at;
    newest_line_ = held.event.line();
  }
  if (held.at == newest_) {
    in_order_.push_back(std::move(held));
  } else {
    stragglers_.push_back(std::move(held));
    std::ranges::push_heap(stragglers_, std::greater{});
  }
}

const TimeOrder::Held* TimeOrder::earliest() const {
  // A straggler is earlier than some event that came in order, and so leaves before the last of those.
  if (in_order_.empty()) return nullptr;
  return !stragglers_.empty() && in_order_.front() > stragglers_.front() ? &stragglers_.front()
                                                                         : &in_order_.front();
}

Event TimeOrder::take_earliest() {
  const bool straggler = earliest() != &in_order_.front();
  if (straggler) std::ranges::pop_heap(stragglers_, std::greater{});
  Held held = std::move(straggler ? stragglers_.back() : in_order_.front());
  if (straggler) {
    stragglers_.pop_back();
  } else {
    in_order_.pop_front();
  }
  bytes_ -= held.bytes();
  passed_on_ = held.at;
  return std::move(held.event);
}

}  // namespace weir::replay
