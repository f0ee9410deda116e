#include "server/resp/quoting.hpp"

#include <algorithm>
#include <charconv>

#include "server/resp/parser.hpp"

namespace weir::server::resp {
namespace {

constexpr std::string_view spaces = " \t\r\v\f";

bool at_word_end(std::string_view line) { return line.empty() || spaces.find(line.front()) != spaces.npos; }

char take(std::string_view& line) {
  if (line.empty()) throw ProtocolError("unbalanced quotes in request");
  const char letter = line.front();
  line.remove_prefix(1);
  return letter;
}

/// What follows a backslash in double quotes.
char take_escape(std::string_view& line) {
  const char letter = take(line);
  const std::string_view digits = line.substr(0, letter == 'x' ? 2 : 0);
  unsigned char byte = 0;
  if (std::from_chars(digits.data(), digits.data() + digits.size(), byte, 16).ptr - digits.data() == 2) {
    line.remove_prefix(2);
    return static_cast<char>(byte);
  }
  const std::size_t control = std::string_view("nrtba").find(letter);
  return control == std::string_view::npos ? letter : "\n\r\t\b\a"[control];
}

void take_quoted(std::string_view& line, char quote, std::string& out) {
  for (char letter = take(line); letter != quote; letter = take(line)) {
    if (letter == '\\' && quote == '"') {
      letter = take_escape(line);
    } else if (letter == '\\' && line.starts_with(quote)) {
      letter = take(line);
    }
    out += letter;
  }
  if (!at_word_end(line)) throw ProtocolError("unbalanced quotes in request");
}

}  // namespace

bool take_word(std::string_view& line, std::string& out) {
  line.remove_prefix(std::min(line.find_first_not_of(spaces), line.size()));
  if (line.empty()) return false;
  while (!at_word_end(line)) {
    const char letter = take(line);
    if (letter == '"' || letter == '\'') {
      take_quoted(line, letter, out);
    } else {
      out += letter;
    }
  }
  return true;
}

}  // namespace weir::server::resp
