#include "replay/printable.hpp"

#include <fmt/core.h>

#include <boost/locale/utf.hpp>

namespace weir::replay {
namespace {

namespace utf = boost::locale::utf;

bool is_control(utf::code_point character) {
  return character < 0x20 || (character >= 0x7F && character <= 0x9F) ||
         (character >= 0x2028 && character <= 0x202E) || (character >= 0x2066 && character <= 0x2069);
}

/// Copies `text`, but for what `escape` writes in place of a character.
template <class Escape>
std::string rewritten(std::string_view text, Escape escape) {
  std::string out;
  while (!text.empty()) {
    const auto* next = text.begin();
    const utf::code_point character = utf::utf_traits<char>::decode(next, text.end());
    const bool valid = character != utf::illegal && character != utf::incomplete;
    const std::string_view bytes = text.substr(0, valid ? next - text.begin() : 1);
    if (!escape(out, valid ? character : 0, bytes)) out += bytes;
    text.remove_prefix(bytes.size());
  }
  return out;
}

}  // namespace

std::string printable(std::string_view text) {
  return rewritten(text, [](std::string& out, utf::code_point character, std::string_view bytes) {
    if (!is_control(character)) return false;
    for (const char byte : bytes) out += fmt::format("\\x{:02x}", static_cast<unsigned char>(byte));
    return true;
  });
}

std::string inert_json(std::string json) {
  unsigned doubtful = 0;  // with no early exit, the compiler tests many bytes at once
  for (const char byte : json)
    doubtful |= static_cast<unsigned>(byte == '<' || static_cast<unsigned char>(byte) >= 0x7F);
  if (doubtful == 0) return json;
  return rewritten(json, [](std::string& out, utf::code_point character, std::string_view /*bytes*/) {
    if (character != '<' && (character < 0x20 || !is_control(character))) return false;
    out += fmt::format("\\u{:04x}", character);
    return true;
  });
}

}  // namespace weir::replay
