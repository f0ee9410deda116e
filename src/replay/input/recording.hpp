#pragma once

#include <cstddef>
#include <cstdint>
#include <deque>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "replay/event.hpp"
#include "replay/input/syntax.hpp"

namespace weir::replay {

struct RecordingOptions {
  TimeOptions times{};
  std::string host{};                     ///< for rows that name none
  std::vector<std::string> attributes{};  ///< that matter, by which a JSON log is told from weir's events
};

/// Where a column is among a row's parts. Nothing if the recording cannot have it.
using Column = std::optional<std::size_t>;

inline std::string_view value_in(const Event& row, Column column) {
  return column ? row.parts[*column] : std::string_view();
}

/// Recorded traffic in any format, which the first line that makes sense gives away.
class Recording {
 public:
  /// Reads up to that line. Throws Unusable.
  Recording(Bytes bytes, RecordingOptions options);

  [[nodiscard]] Format format() const { return syntax_->format(); }
  [[nodiscard]] Presence presence(std::string_view column) const;
  /// Rows hold only the columns that are asked for, before the first is read. Throws Unusable.
  Column ask_for(std::string_view column);

  /// In the file's order. It lasts until the next call. False at the end.
  bool next(Event& event);

  /// Lines above a table's header.
  [[nodiscard]] std::int64_t title_lines() const { return title_lines_; }
  /// Why and where the recording ended early, or nothing.
  [[nodiscard]] std::string damage() const;

 private:
  bool next_with_text();
  void find_syntax();
  [[nodiscard]] std::unique_ptr<Syntax> syntax_of_line() const;
  bool broken(Event& event, std::int64_t line, std::string cause);

  RecordingOptions options_;
  Lines lines_;
  std::unique_ptr<Syntax> syntax_;
  std::deque<std::pair<std::int64_t, std::string>> unread_;  ///< the lines before the first good one, and why
  Event::Kind kind_ = Event::Kind::row;
  bool line_is_due_ = false;
  std::int64_t title_lines_ = 0;

  std::vector<std::string> columns_;
  Column host_column_;
  std::vector<std::string_view> parts_;
  std::string cause_;
  std::string_view cause_part_;
};

}  // namespace weir::replay
