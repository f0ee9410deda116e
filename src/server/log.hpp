#pragma once

#include <chrono>
#include <concepts>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

/// Lines on standard error, one for each event. Thread-safe.
namespace weir::server::log {

enum class Level : std::uint8_t { info, warning, error };
enum class Format : std::uint8_t { text, json };

/// A kind of line. Past `per_minute` of them, the rest of that minute's are only counted.
struct Event {
  std::string_view name;  ///< a literal
  Level level = Level::info;
  unsigned per_minute = 1000;
};

/// An event that traffic can provoke.
constexpr Event rare(std::string_view name, Level level) { return {name, level, 1}; }

struct Field {
  Field(std::string_view its_name, std::string_view text) : name(its_name), value(text) {}
  Field(std::string_view its_name, std::integral auto number)
      : name(its_name), value(std::to_string(number)), is_number(true) {}

  std::string_view name;
  std::string value;
  bool is_number = false;
};

void set_format(Format format);

/// The message and the values may hold any bytes.
void write(const Event& event, std::string_view message, const std::vector<Field>& fields = {});
void info(std::string_view message);
void warn(std::string_view message);
void error(std::string_view message);

/// Says how many lines were left out in each minute that has ended by `now`.
void report_left_out(std::chrono::steady_clock::time_point now = std::chrono::steady_clock::now());

}  // namespace weir::server::log
