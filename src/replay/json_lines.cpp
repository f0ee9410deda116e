#include "replay/json_lines.hpp"

#include <algorithm>
#include <charconv>
#include <limits>
#include <string>

#include "text/words.hpp"
#include "weir/bounds.hpp"
#include "weir/error.hpp"

namespace weir::replay {
namespace {

using detail::byte_order_mark;

[[noreturn]] void fail_time(std::string_view text, std::string_view cause) {
  throw BadRequest("at: " + detail::quote(text) + " " + std::string(cause));
}

bool all_digits(std::string_view text) {
  return std::ranges::all_of(text, [](char letter) { return letter >= '0' && letter <= '9'; });
}

std::optional<std::int16_t> parse_exponent(std::string_view text) {
  if (text.starts_with('+')) text.remove_prefix(1);
  std::int16_t exponent = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), exponent);
  if (error != std::errc{} || end != text.end()) return std::nullopt;
  return exponent;
}

bool is_blank(std::string_view line) {
  if (line.starts_with(byte_order_mark)) line.remove_prefix(byte_order_mark.size());
  return line.find_first_not_of(" \t\r") == std::string_view::npos;
}

}  // namespace

Time parse_time(std::string_view seconds) {
  const std::size_t mark = std::min(seconds.find('e'), seconds.find('E'));
  const std::string_view mantissa = seconds.substr(0, mark);
  const std::string_view whole = mantissa.substr(0, mantissa.find('.'));
  const std::string_view decimals = mantissa.substr(std::min(whole.size() + 1, mantissa.size()));
  const auto exponent = parse_exponent(mark == std::string_view::npos ? "0" : seconds.substr(mark + 1));
  if (whole.empty() || !all_digits(whole) || !all_digits(decimals) || !exponent) {
    fail_time(seconds, "is not a number of seconds from 0 up, such as 1.5 or 1798900000");
  }

  const auto digit = [&](std::int64_t place) {
    if (place < 0 || place >= std::ssize(whole) + std::ssize(decimals)) return 0;
    return (place < std::ssize(whole) ? whole[place] : decimals[place - whole.size()]) - '0';
  };
  const std::int64_t places = std::ssize(whole) + *exponent + 6;
  std::int64_t micros = 0;
  for (std::int64_t place = 0; place < places && micros <= bounds::max_time.count(); ++place) {
    micros = (micros * 10) + digit(place);
  }
  if (digit(places) >= 5) ++micros;  // a float that meant 0.8 may be printed as 0.7999999999999999
  if (micros > bounds::max_time.count()) {
    fail_time(seconds, "is past the year 2090; it must be in seconds, not milliseconds");
  }
  return Time{Duration{micros}};
}

std::optional<Event> JsonLinesReader::next() {
  while (true) {
    input_.getline(buffer_.data(), std::ssize(buffer_));
    if (input_.gcount() == 0 || input_.bad()) return std::nullopt;
    ++line_;
    if (input_.fail()) {
      input_.clear();
      input_.ignore(std::numeric_limits<std::streamsize>::max(), '\n');
      return Event::broken(line_, "the line is longer than " + std::to_string(max_line_bytes >> 20U) + " MiB");
    }
    const std::string_view line(buffer_.data(), input_.gcount() - (input_.eof() ? 0 : 1));
    if (!is_blank(line)) return parse(line);
  }
}

Event JsonLinesReader::parse(std::string_view line) {
  if (line.find('\0') != std::string_view::npos) {
    return Event::broken(line_, "the line has NUL bytes; the file must be UTF-8 text, not UTF-16 or compressed");
  }
  try {
    const wire::Fields fields = json_.read_object(line);
    const auto at = std::ranges::find(fields, wire::Word::at, &wire::Field::word);
    if (at == fields.end()) return Event::broken(line_, "an event needs \"at\", its time in seconds");
    return {line_, parse_time(at->value), fields};
  } catch (const BadRequest& error) {
    return Event::broken(line_, error.what());
  }
}

}  // namespace weir::replay
