#pragma once

#include <array>
#include <string_view>

namespace weir::detail {

/// In the order of BreakerState.
inline constexpr auto breaker_state_names = std::to_array<std::string_view>({"closed", "open", "half_open"});

}  // namespace weir::detail
