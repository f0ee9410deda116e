#include "replay/time_order.hpp"

#include <algorithm>
#include <string>

namespace weir::replay {
namespace {

constexpr std::size_t max_large_spares = 8;
constexpr std::size_t small_bin_bytes = 4096;

std::int64_t second_of(Time time) { return time.time_since_epoch() / std::chrono::seconds{1}; }

}  // namespace

void TimeOrder::add(const Event& event) {
  if (event.kind == Event::Kind::broken || event.at < std::max(newest_ - max_disorder, passed_on_)) [[unlikely]] {
    add_unrunnable(event);
    return;
  }
  if (event.at > newest_) {
    newest_ = event.at;
    newest_line_ = event.line;
    const std::int64_t first_open = second_of(newest_ - max_disorder);
    while (!seconds_.empty() && seconds_.top() < first_open) pass_on_earliest();
  }
  hold(event);
}

void TimeOrder::add_unrunnable(const Event& event) {
  if (event.kind == Event::Kind::broken) {
    hold({event.kind, event.line, newest_, event.parts});
    return;
  }
  ++late_;
  const std::string how_late =
      event.at >= newest_ - max_disorder
          ? "too many events to hold in memory lie between it and line "
          : "it is more than " + std::to_string(max_disorder.count()) + " minutes behind line ";
  const std::string cause = "late: " + how_late + std::to_string(newest_line_) + "; sort the file by time";
  const std::string_view part = cause;
  hold({Event::Kind::broken, event.line, newest_, {&part, 1}});
}

void TimeOrder::hold(const Event& event) {
  const std::int64_t second = second_of(event.at);
  Bin& bin = bins_[static_cast<std::size_t>(second) % bin_count];
  const std::size_t capacity = bin.events.capacity();
  if (bin.events.size() == 0) {
    seconds_.push(second);
    if (!spares_.empty()) {
      bin.events = std::move(spares_.back());
      spares_.pop_back();
    }
  }
  bin.events.add(event);
  bin.sorted = bin.sorted && event.at >= bin.latest;
  bin.latest = std::max(bin.latest, event.at);
  bytes_ += bin.events.capacity() - capacity;
  while (bytes_ > max_bytes_) pass_on_earliest();
}

void TimeOrder::pass_on_earliest() {
  Bin bin = std::exchange(bins_[static_cast<std::size_t>(seconds_.top()) % bin_count], {});
  seconds_.pop();
  bytes_ -= bin.events.capacity();
  passed_on_ = bin.latest;

  if (bin.sorted) {
    for (std::size_t offset = 0; offset < bin.events.size();) sink_(bin.events.read(offset, parts_));
  } else {
    places_.clear();
    for (std::size_t offset = 0; offset < bin.events.size();) {
      const std::size_t place = offset;
      places_.emplace_back(bin.events.read(offset, parts_).at, place);
    }
    std::ranges::sort(places_);
    for (auto [at, offset] : places_) sink_(bin.events.read(offset, parts_));
  }

  // The room that one busy second took is not kept for quiet ones.
  const bool small = bin.events.capacity() <= small_bin_bytes;
  if (small || (spares_.size() < max_large_spares && bin.events.capacity() <= 4 * bin.events.size())) {
    bin.events.clear();
    spares_.push_back(std::move(bin.events));
  }
}

void TimeOrder::finish() {
  while (!seconds_.empty()) pass_on_earliest();
}

}  // namespace weir::replay
