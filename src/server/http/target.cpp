#include "server/http/target.hpp"

#include <algorithm>
#include <charconv>

#include "text/words.hpp"
#include "weir/error.hpp"

namespace weir::server::http {

using detail::take_until;

Target::Target(std::string_view text) : path(take_until(text, '?')), query(text) {
  if (path.starts_with("http://") || path.starts_with("https://")) {  // as sent to a proxy
    path.remove_prefix(std::min(path.find('/', path.find("//") + 2), path.size()));
  }
}

void UrlDecoder::begin(const Target& target) {
  // Most targets have nothing to decode, and are then viewed where they are.
  constexpr std::size_t npos = std::string_view::npos;
  plain_ = target.path.find('%') == npos && target.query.find('%') == npos && target.query.find('+') == npos;
  // Decoding never lengthens, so the text does not move.
  text_.resize(std::max(text_.size(), target.path.size() + target.query.size()));
  used_ = 0;
  query_ = target.query;
}

std::optional<Parameter> UrlDecoder::next_parameter() {
  while (!query_.empty()) {
    std::string_view pair = take_until(query_, '&');
    if (pair.empty()) continue;
    const std::string_view name = decode(take_until(pair, '='), ' ');
    return Parameter{name, decode(pair, ' ')};
  }
  return std::nullopt;
}

std::string_view UrlDecoder::decode(std::string_view encoded, char plus) {
  if (plain_) return encoded;
  char* const begin = text_.data() + used_;
  char* end = begin;
  for (std::size_t i = 0; i < encoded.size(); ++i) {
    if (encoded[i] != '%') {
      *end++ = encoded[i] == '+' ? plus : encoded[i];
      continue;
    }
    const std::string_view digits = encoded.substr(i + 1, 2);
    unsigned char byte = 0;
    if (std::from_chars(digits.data(), digits.data() + digits.size(), byte, 16).ptr - digits.data() != 2) {
      throw BadRequest("bad percent-encoding in " + detail::quote(encoded) + "; write a percent sign as %25");
    }
    *end++ = static_cast<char>(byte);
    i += 2;
  }
  used_ += end - begin;
  return {begin, end};
}

}  // namespace weir::server::http
