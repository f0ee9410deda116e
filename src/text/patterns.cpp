#include "text/patterns.hpp"

#include <arpa/inet.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <functional>

#include "text/words.hpp"
#include "weir/error.hpp"

namespace weir::detail {
namespace {

bool is_ipv6(std::string_view text) { return text.find(':') != std::string_view::npos; }

std::optional<Wide> parse_address(std::string_view text) {
  std::array<char, INET6_ADDRSTRLEN> terminated{};
  if (text.size() >= terminated.size() || text.find('\0') != std::string_view::npos) return std::nullopt;
  std::ranges::copy(text, terminated.begin());
  std::array<unsigned char, 16> bytes{0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0xFF, 0xFF};
  const int parsed = is_ipv6(text) ? inet_pton(AF_INET6, terminated.data(), bytes.data())
                                   : inet_pton(AF_INET, terminated.data(), &bytes[12]);
  if (parsed != 1) return std::nullopt;
  Wide address = 0;
  for (const unsigned char byte : bytes) address = address << 8U | byte;
  return address;
}

/// Whether text that is no valid address was surely meant as one, as in `10.0.0/8` or `10.0.0.256`.
bool looks_like_address(std::string_view text, bool has_prefix) {
  const auto only = [&](std::string_view letters) {
    return text.find_first_not_of(letters) == std::string_view::npos;
  };
  const auto dots = std::ranges::count(text, '.');
  if (!has_prefix) {
    const std::size_t gap = text.find_first_of(" ;");
    if (gap != std::string_view::npos) return parse_address(text.substr(0, gap)).has_value();
    const bool long_part = !std::ranges::search_n(text, 4, '.', std::not_equal_to{}).empty();  // as a version has
    return only("0123456789.") && dots == 3 && !long_part;
  }
  return (only("0123456789.") && dots >= 2) ||
         (only("0123456789abcdefABCDEF:") && std::ranges::count(text, ':') >= 2);
}

}  // namespace

std::optional<Wide> parse_peer(std::string_view text) {
  if (text.starts_with('[')) return parse_address(text.substr(1, text.find(']') - 1));
  return parse_address(std::ranges::count(text, ':') == 1 ? text.substr(0, text.find(':')) : text);
}

std::optional<std::pair<Wide, Wide>> parse_network(std::string_view pattern) {
  const std::size_t slash = pattern.find('/');
  const std::string_view text = pattern.substr(0, slash);
  const std::optional<Wide> address = parse_address(text);
  if (slash == std::string_view::npos) {
    if (address) return std::pair(*address, Wide{0});
    if (looks_like_address(text, false)) throw InvalidRule(quote(pattern) + " is not one valid address");
    return std::nullopt;
  }

  const std::string_view digits = pattern.substr(slash + 1);
  if (!(address || looks_like_address(text, true)) || digits.find_first_not_of("0123456789") == 0)
    return std::nullopt;
  const unsigned width = is_ipv6(text) ? 128 : 32;
  unsigned prefix = width + 1;
  const char* const stop = std::from_chars(digits.data(), digits.data() + digits.size(), prefix).ptr;
  if (stop != std::to_address(digits.end()) || !address || prefix > width) {
    throw InvalidRule(quote(pattern) + " is not a valid CIDR, such as 10.0.0.0/8");
  }
  return std::pair(*address, prefix == width ? 0 : ~Wide{0} >> (128 - (width - prefix)));
}

bool glob_matches(std::string_view glob, std::string_view text, Wildcards wildcards) {
  std::size_t in_glob = 0;
  std::size_t in_text = 0;
  std::optional<std::pair<std::size_t, std::size_t>> last_star;
  while (in_text < text.size()) {
    const bool more = in_glob < glob.size();
    if (more && glob[in_glob] == '*') {
      last_star = {++in_glob, in_text};
    } else if (more && glob[in_glob] == '?' && wildcards == Wildcards::star_and_mark) {
      ++in_glob;
      for (++in_text; in_text < text.size() && continues_character(text[in_text]);) ++in_text;
    } else if (more && glob[in_glob] == text[in_text]) {
      ++in_glob;
      ++in_text;
    } else if (last_star) {
      in_glob = last_star->first;
      in_text = ++last_star->second;
    } else {
      return false;
    }
  }
  return glob.find_first_not_of('*', in_glob) == std::string_view::npos;
}

}  // namespace weir::detail
