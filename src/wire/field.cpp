#include "wire/field.hpp"

#include <string>

#include "text/words.hpp"
#include "weir/error.hpp"

namespace weir::wire {

void throw_unknown(std::string_view what, std::string_view text, std::span<const std::string_view> names) {
  throw BadRequest("unknown " + std::string(what) + " " + detail::quote(text) + detail::did_you_mean(text, names));
}

}  // namespace weir::wire
