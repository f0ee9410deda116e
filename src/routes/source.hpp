#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>

namespace weir::routes {

struct Header {
  std::string_view name;
  std::string_view value;
};
using Headers = std::span<const Header>;

/// Where in a request an attribute's value is.
struct Source {
  enum class Kind : std::uint8_t { ip, method, host, path, segment, header, query, cookie };

  /// Such as `ip` or `header.x-user-id`. Throws InvalidRule.
  static Source parse(std::string_view text);
  /// Such as `the header "x-user-id"`.
  [[nodiscard]] std::string description() const;

  Kind kind;
  std::string name{};
};

/// `_` and `-` in a name are alike, as they are to CGI and its heirs.
bool same_header(std::string_view left, std::string_view right);

// Each gives an empty value for one that is absent. Each throws BadRequest if the name comes with different values,
// since there is no telling which of them the application will read.

std::string header_value(Headers headers, std::string_view name);
std::string query_value(std::string_view query, std::string_view name);
std::string cookie_value(Headers headers, std::string_view name);

}  // namespace weir::routes
