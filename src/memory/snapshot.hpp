#pragma once

#include <cstdint>

// Format 1, inside the blocks of snapshot_blocks.hpp:
//
//   the hash secret
//   entries: form, key, cell (see cell.hpp), then for a boxed form what it points to; a key may repeat, and the
//            later one stands. Form `empty` ends them
//   the rule book, the count of resets, and the time
//
// The rules and the time come last because decisions and reloads go on while the entries are written.

namespace weir::detail {

inline constexpr std::uint32_t snapshot_version = 1;
/// Stands for an option that a rule does not set.
inline constexpr std::int64_t absent_option = -1;

}  // namespace weir::detail
