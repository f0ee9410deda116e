#include "server/resp/parser.hpp"

#include <algorithm>

#include "server/resp/quoting.hpp"

namespace weir::server::resp {
namespace {

constexpr std::string_view line_end = "\r\n";
constexpr std::size_t most_digits = 18;
constexpr std::size_t most_kept = 1024;

[[noreturn]] void throw_too_many(std::size_t most, std::string_view of_what, const Limits& limits) {
  throw ProtocolError("a command may have " + std::to_string(most) + std::string(of_what) + " at most" +
                      std::string(limits.when));
}

void check_words(std::size_t count, const Limits& limits) {
  if (count > limits.words) throw_too_many(limits.words, " words", limits);
}

void check_bytes(std::size_t count, const Limits& limits) {
  if (count > limits.bytes) throw_too_many(limits.bytes, " bytes", limits);
}

struct Header {
  std::int64_t length = 0;
  std::size_t end = 0;  ///< 0 if it has yet to come
};

/// A type's letter at `start`, a number and a line's end. It is short, so reading it again costs little.
inline Header read_header(std::string_view text, std::size_t start, const char* otherwise) {
  const bool negative = start + 1 < text.size() && text[start + 1] == '-';
  const std::size_t first = start + (negative ? 2 : 1);
  const std::size_t last = std::min(text.size(), first + most_digits);
  std::int64_t length = 0;
  std::size_t at = first;
  for (; at < last && text[at] >= '0' && text[at] <= '9'; ++at) length = length * 10 + (text[at] - '0');
  if (at == text.size()) return {};
  if (at == first || text[at] != '\r') throw ProtocolError(otherwise);
  if (at + 1 == text.size()) return {};
  if (text[at + 1] != '\n') throw ProtocolError(otherwise);
  return {negative ? -length : length, at + line_end.size()};
}

void clear(std::string& buffer) {
  buffer.clear();
  if (buffer.capacity() > most_kept) buffer.shrink_to_fit();
}

}  // namespace

std::size_t Parser::put(std::string_view input, const Limits& limits) {
  const std::size_t earlier = pieces_.size();
  const std::string_view text = earlier == 0 ? input : pieces_ += input;
  done_ = text.front() == '*' ? scan_array(text, limits) : scan_line(text, limits);
  if (done_) return scanned_ - earlier;

  if (earlier == 0) pieces_ = input;
  if (!allowance_.resize(pieces_.size())) throw ProtocolError("too many large commands are arriving at once");
  return input.size();
}

bool Parser::scan_array(std::string_view text, const Limits& limits) {
  if (scanned_ == 0) {
    const Header array = read_header(text, 0, "invalid multibulk length");
    if (array.end == 0) return false;
    expected_words_ = std::max<std::int64_t>(array.length, 0);
    check_words(expected_words_, limits);
    scanned_ = array.end;
  }
  while (places_.size() < expected_words_) {
    if (scanned_ == text.size()) return false;
    if (text[scanned_] != '$') throw ProtocolError("expected '$'");
    const Header bulk = read_header(text, scanned_, "invalid bulk length");
    if (bulk.end == 0) return false;
    if (bulk.length < 0) throw ProtocolError("invalid bulk length");
    const std::size_t end = bulk.end + bulk.length + line_end.size();
    check_bytes(end, limits);
    if (end > text.size()) return false;
    if (text[end - 2] != '\r' || text[end - 1] != '\n') throw ProtocolError("a string is longer than it says");
    places_.push_back({static_cast<std::uint32_t>(bulk.end), static_cast<std::uint32_t>(bulk.length)});
    scanned_ = end;
  }
  view_words(text);
  return true;
}

bool Parser::scan_line(std::string_view text, const Limits& limits) {
  const std::size_t end = text.find('\n', scanned_);
  scanned_ = end == std::string_view::npos ? text.size() : end + 1;
  check_bytes(scanned_, limits);
  if (end == std::string_view::npos) return false;

  std::string_view line = text.substr(0, end);
  for (std::size_t start = 0; take_word(line, unquoted_); start = unquoted_.size()) {
    check_words(places_.size() + 1, limits);
    places_.push_back({static_cast<std::uint32_t>(start), static_cast<std::uint32_t>(unquoted_.size() - start)});
  }
  view_words(unquoted_);
  return true;
}

void Parser::view_words(std::string_view text) {
  for (const Place place : places_) words_.emplace_back(text.data() + place.start, place.size);
}

void Parser::reset() {
  clear(pieces_);
  clear(unquoted_);
  allowance_.resize(0);
  places_.clear();
  words_.clear();
  scanned_ = 0;
  done_ = false;
}

}  // namespace weir::server::resp
