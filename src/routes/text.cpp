#include "routes/text.hpp"

#include <algorithm>
#include <charconv>
#include <iterator>

#include "text/units.hpp"

namespace weir::routes {
namespace {

constexpr std::size_t npos = std::string_view::npos;

std::string with_letters_moved(std::string_view text, char from, char to) {
  std::string moved(text);
  for (char& letter : moved) {
    if (letter >= from && letter < from + 26) letter = static_cast<char>(letter - from + to);
  }
  return moved;
}

}  // namespace

std::string_view take_last(std::string_view& list) {
  const std::size_t comma = list.rfind(',');
  const std::string_view last = list.substr(comma + 1);
  list = list.substr(0, comma == npos ? 0 : comma);
  return trimmed(last);
}

std::string_view trimmed(std::string_view text) {
  text.remove_prefix(std::min(text.find_first_not_of(" \t"), text.size()));
  return text.substr(0, text.find_last_not_of(" \t") + 1);
}

bool is_visible(std::string_view text) {
  return std::ranges::all_of(text, [](char letter) { return letter > ' ' && letter <= '~'; });
}

bool is_authority(std::string_view text) {
  return std::ranges::all_of(text, [](char letter) {
    return (letter >= '0' && letter <= ':') || (letter >= 'a' && letter <= 'z') ||
           (letter >= 'A' && letter <= '[') || letter == '.' || letter == '-' || letter == '_' || letter == ']';
  });
}

void append_without_space(std::string& out, std::string_view text) {
  std::ranges::copy_if(text, std::back_inserter(out), [](unsigned char byte) { return byte > ' '; });
}

std::string lower_case(std::string_view text) { return with_letters_moved(text, 'A', 'a'); }
std::string upper_case(std::string_view text) { return with_letters_moved(text, 'a', 'A'); }

std::string percent_decoded(std::string_view text, char plus) {
  if (plus == '+' && text.find('%') == npos) return std::string(text);
  std::string decoded;
  decoded.reserve(text.size());
  for (std::size_t i = 0; i < text.size(); ++i) {
    const char* digits = text.data() + i + 1;
    unsigned char byte = 0;
    if (text[i] == '%' && i + 2 < text.size() && std::from_chars(digits, digits + 2, byte, 16).ptr == digits + 2) {
      decoded += static_cast<char>(byte);
      i += 2;
    } else {
      decoded += text[i] == '+' ? plus : text[i];
    }
  }
  return decoded;
}

std::string normal_host(std::string_view host) {
  host = host.substr(0, host.find(':', host.starts_with('[') ? host.find(']') : 0));
  return lower_case(host.substr(0, host.find_last_not_of('.') + 1));
}

std::optional<AbsoluteUrl> AbsoluteUrl::parse(std::string_view text) {
  const std::string_view scheme = take_until(text, ':');
  const bool web = detail::same_word(scheme, "http") || detail::same_word(scheme, "https");
  if (!web || !text.starts_with("//")) return std::nullopt;
  const std::size_t end = std::min(text.find_first_of("/?#", 2), text.size());
  return AbsoluteUrl{text.substr(2, end - 2), text.substr(end)};
}

Uri::Uri(std::string_view target) {
  query = take_until(target, '#');
  path = take_until(query, '?');
  if (path.starts_with('/')) return;
  const std::size_t scheme_end = path.find("://");
  if (scheme_end != npos && scheme_end < path.find('/')) {
    path.remove_prefix(std::min(path.find('/', scheme_end + 3), path.size()));
  }
}

}  // namespace weir::routes
