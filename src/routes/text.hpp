#pragma once

// The small parts of HTTP's syntax. Visitors write this text, so nothing here refuses any of it.

#include <optional>
#include <string>
#include <string_view>

#include "text/words.hpp"

namespace weir::routes {

using detail::take_until;

/// Takes the last item of a list with commas, without the space around it.
std::string_view take_last(std::string_view& list);
std::string_view trimmed(std::string_view text);

/// Whether it is all printable ASCII, with no space.
bool is_visible(std::string_view text);
/// Whether it has only what a host and a port may have.
bool is_authority(std::string_view text);
void append_without_space(std::string& out, std::string_view text);

std::string lower_case(std::string_view text);
std::string upper_case(std::string_view text);

/// Whether a path has a `%` or a `\`, which servers read in different ways.
inline bool has_escapes(std::string_view path) {
  return path.find('%') != std::string_view::npos || path.find('\\') != std::string_view::npos;
}
/// A `%` that begins no escape stands for itself. `plus` is what a `+` becomes.
std::string percent_decoded(std::string_view text, char plus = '+');

/// In lower case, without its port or a trailing dot.
std::string normal_host(std::string_view host);

struct AbsoluteUrl {
  /// Nothing unless it begins with http:// or https://.
  static std::optional<AbsoluteUrl> parse(std::string_view text);

  std::string_view authority;
  std::string_view rest;
};

/// A request's target in its parts, still encoded.
struct Uri {
  explicit Uri(std::string_view target);

  std::string_view path;
  std::string_view query;
};

}  // namespace weir::routes
