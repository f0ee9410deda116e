#include "replay/input/recording.hpp"

#include <algorithm>

namespace weir::replay {
namespace {

constexpr std::size_t max_unread_lines = 1000;
constexpr std::size_t max_columns = 1000;
static_assert(max_columns < PackedEvents::max_parts);

const char* const not_text =
    "it is not text; of compressed files only gzip is read, and UTF-16 needs its byte order mark";
const char* const line_too_long = "the line is longer than 1 MiB";
static_assert(max_line_bytes == 1U << 20U);

bool is_blank(std::string_view line) {
  return std::ranges::all_of(line, [](char letter) { return letter == ' ' || letter == '\t' || letter == '\r'; });
}

const char* why_unknown(std::string_view line) {
  if (line.starts_with('[')) return "it looks like a JSON array; write one object a line, as jq -c '.[]' does";
  return R"(it is not a line of an access log, a JSON object, or a header with a "time", "timestamp" or "at" column)";
}

}  // namespace

Recording::Recording(Bytes bytes, RecordingOptions options)
    : options_(std::move(options)), lines_(decoded(std::move(bytes))) {
  find_syntax();
  kind_ = format() == Format::events ? Event::Kind::operation : Event::Kind::row;
}

void Recording::find_syntax() {
  while (!syntax_ && next_with_text()) {
    try {
      syntax_ = syntax_of_line();
    } catch (const BadRequest& error) {
      const bool binary = lines_.text().find('\0') != std::string_view::npos;
      unread_.emplace_back(lines_.number(), binary ? not_text : error.what());
    }
    if (unread_.size() == max_unread_lines) {
      throw Unusable("none of the first " + std::to_string(max_unread_lines) + " lines can be read; line " +
                     std::to_string(unread_.front().first) + ": " + unread_.front().second);
    }
  }
  if (!syntax_) {
    syntax_ = event_syntax(options_.times);
  } else if (format() == Format::table) {
    title_lines_ = unread_.empty() ? 0 : lines_.number() - 1;
    unread_.clear();
  } else {
    line_is_due_ = true;
  }
}

std::unique_ptr<Syntax> Recording::syntax_of_line() const {
  if (lines_.too_long()) throw BadRequest(line_too_long);
  const std::string_view line = lines_.text();
  if (auto syntax = json_syntax(line, options_.times, options_.attributes)) return syntax;
  if (auto syntax = access_log_syntax(line, options_.times)) return syntax;
  if (auto syntax = table_syntax(line, options_.times)) return syntax;
  throw BadRequest(why_unknown(line));
}

Presence Recording::presence(std::string_view column) const {
  return column == "host" && !options_.host.empty() ? Presence::yes : syntax_->presence(column);
}

Column Recording::ask_for(std::string_view column) {
  if (const auto known = std::ranges::find(columns_, column); known != columns_.end()) {
    return known - columns_.begin();
  }
  if (format() == Format::events || presence(column) == Presence::never) return std::nullopt;
  if (columns_.size() == max_columns)
    throw Unusable("the rules read over " + std::to_string(max_columns) + " columns");
  if (column == "host" && !options_.host.empty()) host_column_ = columns_.size();
  syntax_->add_column(column);
  columns_.emplace_back(column);
  parts_.emplace_back();
  return columns_.size() - 1;
}

[[gnu::flatten]] inline bool Recording::next_with_text() {
  while (lines_.next()) {
    lines_.drop_byte_order_mark();
    if (!is_blank(lines_.text()) || lines_.too_long()) return true;
  }
  return false;
}

bool Recording::next(Event& event) {
  if (!unread_.empty()) [[unlikely]] {
    auto [line, cause] = std::move(unread_.front());
    unread_.pop_front();
    return broken(event, line, std::move(cause));
  }
  while (std::exchange(line_is_due_, false) || next_with_text()) {
    if (lines_.too_long()) return broken(event, lines_.number(), line_too_long);
    try {
      if (!syntax_->read(lines_, event.at, parts_)) continue;
    } catch (const BadRequest& error) {
      return broken(event, lines_.number(), error.what());
    }
    if (host_column_ && parts_[*host_column_].empty()) parts_[*host_column_] = options_.host;
    event.kind = kind_;
    event.line = lines_.number();
    event.parts = parts_;
    return true;
  }
  return false;
}

bool Recording::broken(Event& event, std::int64_t line, std::string cause) {
  cause_ = std::move(cause);
  cause_part_ = cause_;
  event = {Event::Kind::broken, line, Time{}, {&cause_part_, 1}};
  return true;
}

std::string Recording::damage() const {
  if (lines_.damage().empty()) return "";
  return lines_.damage() + ", so nothing from line " + std::to_string(lines_.number()) + " on was read";
}

}  // namespace weir::replay
