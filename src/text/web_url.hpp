#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace weir::detail {

struct WebUrl {
  /// `http[s]://HOST[:PORT][/PATH][?QUERY]`, or the same with a port and no scheme. Nothing for other text, such as
  /// a URL with a user, a fragment or a space.
  static std::optional<WebUrl> parse(std::string_view text);

  bool tls = false;
  std::string host;  ///< without brackets
  std::uint16_t port = 0;
  std::string target;  ///< empty, or from the slash or the question mark on

  bool operator==(const WebUrl&) const = default;
};

}  // namespace weir::detail
