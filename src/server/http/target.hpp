#pragma once

#include <optional>
#include <string_view>
#include <vector>

namespace weir::server::http {

/// A request's path and query, still encoded.
struct Target {
  explicit Target(std::string_view text);

  std::string_view path;
  std::string_view query;
};

struct Parameter {
  std::string_view name;
  std::string_view value;
};

/// Undoes percent-encoding. Results may view the target, and last until the next begin(). Throws BadRequest.
/// Unlike a URL parser it takes any other byte as it is, since curl sends `[`, `|` and UTF-8 as they were typed.
class UrlDecoder {
 public:
  void begin(const Target& target);
  std::string_view decode_path(std::string_view encoded) { return decode(encoded, '+'); }
  /// Nothing at the end of the query.
  std::optional<Parameter> next_parameter();

 private:
  std::string_view decode(std::string_view encoded, char plus);

  std::string_view query_;
  std::vector<char> text_;
  std::size_t used_ = 0;
  bool plain_ = false;
};

}  // namespace weir::server::http
