#include "replay/stray_filter.hpp"

#include <string>

namespace weir::replay {
namespace {

constexpr std::size_t lines_ahead = 100;
/// Fewer are likelier to be late themselves.
constexpr int min_witnesses = 20;

}  // namespace

void StrayFilter::hold(const Event& event) {
  Held& held = held_.emplace_back();
  if (event.kind != Event::Kind::broken) held.at = event.at;
  held.event.add(event);
  while (held_.size() > lines_ahead || (!held_.empty() && !leaps(held_.front().at.value_or(newest_)))) {
    pass_on_first();
  }
}

void StrayFilter::pass_on_first() {
  std::size_t offset = 0;
  const Event event = held_.front().event.read(offset, parts_);
  if (leaps(event.at) && is_stray(event.at)) {
    const std::string cause = "its time is more than " + std::to_string(max_disorder.count()) +
                              " minutes ahead of the lines that follow, so it was taken for wrong; "
                              "if it is right, sort the file by time";
    const std::string_view part = cause;
    order_->add({Event::Kind::broken, event.line, Time{}, {&part, 1}});
  } else {
    pass_on(event);
  }
  held_.pop_front();
}

/// Lines that are late in any case have no say.
bool StrayFilter::is_stray(Time at) const {
  int with_it = 0;
  int made_late = 0;
  for (const Held& other : held_) {
    if (other.at && *other.at >= newest_ - max_disorder) ++(*other.at >= at - max_disorder ? with_it : made_late);
  }
  return made_late >= min_witnesses && made_late > with_it;
}

void StrayFilter::finish() {
  while (!held_.empty()) pass_on_first();
}

}  // namespace weir::replay
