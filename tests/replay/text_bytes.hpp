#pragma once

#include <algorithm>
#include <cstdint>
#include <string_view>

#include "replay/input/bytes.hpp"

namespace weir::replay {

/// Gives `text`, which must last, at most `piece` bytes at a time.
inline Bytes bytes_in(std::string_view text, std::size_t piece = SIZE_MAX) {
  return [text, piece](std::span<char> room) mutable {
    const std::size_t size = text.copy(room.data(), std::min(room.size(), piece));
    text.remove_prefix(size);
    return size;
  };
}

}  // namespace weir::replay
