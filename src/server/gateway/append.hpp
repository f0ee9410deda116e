#pragma once

#include <algorithm>
#include <string>
#include <string_view>

namespace weir::server::gateway {

/// Appends them all with one check for room, which a header's many short parts make worth while.
template <class... Parts>
void append(std::string& out, const Parts&... parts) {
  const std::size_t start = out.size();
  out.resize(start + (std::string_view(parts).size() + ...));
  char* end = out.data() + start;
  ((end = std::ranges::copy(std::string_view(parts), end).out), ...);
}

}  // namespace weir::server::gateway
