#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "weir/clock.hpp"
#include "wire/field.hpp"

namespace weir::replay {

/// One line of a recording: an operation at a time, or the reason why it cannot be run.
/// Millions may wait to be put in order, so its fields are packed into one string.
class Event {
 public:
  Event(std::int64_t line, Time at, wire::Fields fields);
  static Event broken(std::int64_t line, std::string cause);

  [[nodiscard]] std::int64_t line() const { return line_; }
  /// A broken event has no time.
  [[nodiscard]] std::optional<Time> at() const { return at_; }
  /// Fills `fields` with views of this event. For a broken one, throws BadRequest with its cause.
  void unpack(std::vector<wire::Field>& fields) const;
  [[nodiscard]] std::size_t heap_bytes() const { return content_.size(); }

 private:
  explicit Event(std::int64_t line) : line_(line) {}

  std::int64_t line_;
  std::optional<Time> at_;
  std::string content_;
};

/// A recording in some format.
class Reader {
 public:
  virtual ~Reader() = default;
  /// In the file's order. Nothing at its end.
  virtual std::optional<Event> next() = 0;
};

}  // namespace weir::replay
