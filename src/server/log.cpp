#include "server/log.hpp"

#include <spdlog/pattern_formatter.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <map>
#include <mutex>
#include <new>

#include "server/log_output.hpp"
#include "server/shortage.hpp"
#include "wire/answer.hpp"

namespace weir::server::log {
namespace {

using Steady = std::chrono::steady_clock;

constexpr std::array spdlog_levels{spdlog::level::info, spdlog::level::warn, spdlog::level::err};

/// A JSON string that also escapes what JSON allows, and a terminal or a reader of lines would act on.
std::string in_quotes(std::string_view text) {
  std::string json;
  wire::append_string(json, text);
  std::string safe;
  for (std::string_view rest = json; !rest.empty();) {
    const auto second = static_cast<unsigned char>(rest.size() > 1 ? rest[1] : 0);
    std::pair<unsigned, std::size_t> control{0, 0};  // the character and its bytes
    if (rest[0] == '\x7F') control = {0x7F, 1};
    if (rest[0] == '\xC2' && second < 0xA0) control = {second, 2};
    if (rest.starts_with("\u2028")) control = {0x2028, 3};
    if (rest.starts_with("\u2029")) control = {0x2029, 3};
    safe += control.second == 0 ? std::string(1, rest[0]) : fmt::format("\\u{:04x}", control.first);
    rest.remove_prefix(std::max<std::size_t>(control.second, 1));
  }
  return safe;
}

/// For the sentence in a text line, which has no quotes around it and so needs none escaped.
std::string sentence(std::string_view text) {
  const std::string escaped = in_quotes(text);
  std::string plain;
  for (std::size_t i = 1; i + 1 < escaped.size(); ++i) {
    if (escaped[i] == '\\') {
      ++i;
      if (escaped[i] == 'u') plain += '\\';
    }
    plain += escaped[i];
  }
  return plain;
}

std::string text_line(std::string_view event, std::string_view message, const std::vector<Field>& fields) {
  const auto is_bare = [](char letter) {
    return letter > ' ' && letter < '\x7F' && std::strchr("\"=\\", letter) == nullptr;
  };
  std::string line = sentence(message);
  if (!event.empty()) line.append(" event=").append(event);
  for (const Field& field : fields) {
    const bool bare = !field.value.empty() && std::ranges::all_of(field.value, is_bare);
    line.append(" ").append(field.name).append("=").append(bare ? field.value : in_quotes(field.value));
  }
  return line;
}

std::string json_members(std::string_view event, std::string_view message, const std::vector<Field>& fields) {
  std::string line = "\"message\":" + in_quotes(message);
  if (!event.empty()) line += ",\"event\":" + in_quotes(event);
  for (const Field& field : fields) {
    line += ',' + in_quotes(field.name) + ':' + (field.is_number ? field.value : in_quotes(field.value));
  }
  return line;
}

class Book {
 public:
  Book() { set_format(Format::text); }

  void set_format(Format format) {
    const std::lock_guard lock(mutex_);
    format_ = format;
    formatter_.set_pattern(format == Format::json ? R"({"time":"%Y-%m-%dT%H:%M:%S.%eZ","level":"%l",%v})"
                                                  : "%Y-%m-%dT%H:%M:%S.%eZ %l: %v");
  }

  void write(const Event& event, std::string_view message, const std::vector<Field>& fields) {
    const MemoryReserve::Impatient while_locked;
    const std::lock_guard lock(mutex_);
    try {
      emit_or_count(event, message, fields);
    } catch (const std::bad_alloc&) {
      ++lost_;
    }
  }

  void report_left_out(Steady::time_point now) {
    const std::lock_guard lock(mutex_);
    for (auto& [event, minute] : minutes_) {
      if (now >= minute.end) sum_up(event, minute);
    }
    if (lost_ > 0 && print("log_lost", Level::error, "some lines could not be written", {{"lines", lost_}}))
      lost_ = 0;
  }

 private:
  struct Minute {
    Steady::time_point end{};
    unsigned written = 0;
    std::uint64_t left_out = 0;
    Level worst = Level::info;
    std::string last{};
  };

  void emit_or_count(const Event& event, std::string_view message, const std::vector<Field>& fields) {
    const Steady::time_point now = Steady::now();
    Minute& minute = minutes_[event.name];
    if (now >= minute.end) {
      sum_up(event.name, minute);
      minute = {.end = now + std::chrono::minutes{1}};
    }
    if (minute.written < event.per_minute) {
      ++minute.written;
      return emit(event.name, event.level, message, fields);
    }
    ++minute.left_out;
    minute.worst = std::max(minute.worst, event.level);
    minute.last = message;
  }

  void sum_up(std::string_view event, Minute& minute) {
    if (minute.left_out == 0) return;
    emit("left_out", minute.worst, "some lines were left out",
         {{"of", event}, {"lines", std::exchange(minute.left_out, 0)}, {"last", minute.last}});
  }

  void emit(std::string_view event, Level level, std::string_view message, const std::vector<Field>& fields) {
    if (!print(event, level, message, fields)) ++lost_;
  }

  bool print(std::string_view event, Level level, std::string_view message, const std::vector<Field>& fields) {
    const std::string text = (format_ == Format::json ? json_members : text_line)(event, message, fields);
    spdlog::memory_buf_t line;
    formatter_.format({"weir", spdlog_levels[static_cast<std::size_t>(level)], text}, line);
    return output_.write({line.data(), line.size()});
  }

  std::mutex mutex_;
  Format format_ = Format::text;
  spdlog::pattern_formatter formatter_{spdlog::pattern_time_type::utc};
  Output output_;
  std::uint64_t lost_ = 0;
  std::map<std::string_view, Minute> minutes_;
};

Book& book() {
  static Book only;
  return only;
}

}  // namespace

void set_format(Format format) { book().set_format(format); }

void write(const Event& event, std::string_view message, const std::vector<Field>& fields) {
  book().write(event, message, fields);
}

void info(std::string_view message) { write({{}, Level::info}, message); }
void warn(std::string_view message) { write({{}, Level::warning}, message); }
void error(std::string_view message) { write({{}, Level::error}, message); }

void report_left_out(Steady::time_point now) { book().report_left_out(now); }

}  // namespace weir::server::log
