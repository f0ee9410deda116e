#include "replay/time_order.hpp"

#include <algorithm>
#include <string>

namespace weir::replay {
namespace {

constexpr std::size_t max_spares = 8;
constexpr std::size_t small_bin_bytes = 4096;

std::int64_t second_of(Time time) { return time.time_since_epoch() / std::chrono::seconds{1}; }

}  // namespace

[[gnu::always_inline]] inline void TimeOrder::hold(const Event& event) {
  const std::int64_t second = second_of(event.at);
  Bin& bin = bin_of(second);
  if (bin.events.capacity() == 0 && !spares_.empty()) [[unlikely]] {
    bin.events = std::move(spares_.back());
    spares_.pop_back();
  }
  earliest_ = bytes_ == 0 ? second : std::min(earliest_, second);
  bytes_ += bin.events.add(event);
  bin.sorted = bin.sorted && event.at >= bin.latest;
  bin.latest = std::max(bin.latest, event.at);
  while (bytes_ > max_bytes_) pass_on_earliest();
}

void TimeOrder::add(const Event& event) {
  if (event.kind == Event::Kind::broken || event.at < std::max(newest_ - max_disorder, passed_on_)) [[unlikely]] {
    add_unrunnable(event);
    return;
  }
  unrunnable_in_a_row_ = 0;
  if (event.at > newest_) {
    newest_ = event.at;
    newest_line_ = event.line;
    const std::int64_t first_open = second_of(newest_ - max_disorder);
    while (bytes_ > 0 && earliest_ < first_open) pass_on_earliest();
  }
  hold(event);
}

void TimeOrder::add_unrunnable(const Event& event) {
  if (++unrunnable_in_a_row_ % max_held_unrunnable == 0) finish();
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

void TimeOrder::pass_on_earliest() {
  Bin& bin = bin_of(earliest_);
  passed_on_ = bin.latest;
  __builtin_prefetch(bin_of(earliest_ + 2).events.bytes().data());  // it was filled minutes ago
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
  empty(bin);
  while (bytes_ > 0 && bin_of(earliest_).events.size() == 0) ++earliest_;
}

/// A small bin keeps its room. That of a large one goes to the next second, unless it is far more than was needed.
void TimeOrder::empty(Bin& bin) {
  const std::size_t used = bin.events.size();
  bytes_ -= used;
  bin.events.clear();
  bin.latest = {};
  bin.sorted = true;
  if (bin.events.capacity() <= small_bin_bytes) return;
  PackedEvents room = std::exchange(bin.events, {});
  if (spares_.size() < max_spares && room.capacity() <= 4 * used) spares_.push_back(std::move(room));
}

void TimeOrder::finish() {
  while (bytes_ > 0) pass_on_earliest();
}

}  // namespace weir::replay
