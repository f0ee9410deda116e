#include "text/web_url.hpp"

#include <algorithm>
#include <charconv>

#include "text/units.hpp"

namespace weir::detail {
namespace {

bool take_scheme(std::string_view& text, std::string_view scheme) {
  const bool there = same_word(text.substr(0, scheme.size()), scheme);
  if (there) text.remove_prefix(scheme.size());
  return there;
}

}  // namespace

std::optional<WebUrl> WebUrl::parse(std::string_view text) {
  if (std::ranges::any_of(text, [](char letter) { return letter <= ' ' || letter > '~' || letter == '#'; })) {
    return std::nullopt;
  }
  WebUrl url;
  url.tls = take_scheme(text, "https://");
  if (url.tls || take_scheme(text, "http://")) url.port = url.tls ? 443 : 80;
  std::string_view host = text.substr(0, text.find_first_of("/?"));
  url.target = text.substr(host.size());

  if (const std::size_t colon = host.rfind(':'); colon != std::string_view::npos && !host.ends_with(']')) {
    const char* end = host.data() + host.size();
    if (std::from_chars(host.data() + colon + 1, end, url.port) != std::from_chars_result{end, {}})
      return std::nullopt;
    host = host.substr(0, colon);
  }
  const bool bracketed = host.starts_with('[') && host.ends_with(']');
  if (bracketed) host = host.substr(1, host.size() - 2);
  if (url.port == 0 || host.empty() || host.find_first_of(bracketed ? "@" : "@:") != std::string_view::npos) {
    return std::nullopt;
  }
  url.host = host;
  return url;
}

}  // namespace weir::detail
