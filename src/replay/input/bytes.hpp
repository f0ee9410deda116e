#pragma once

#include <cstddef>
#include <functional>
#include <span>

#include "weir/error.hpp"

namespace weir::replay {

/// Fills some of the room and says how much, or 0 at the end. It waits for one byte, not for all.
using Bytes = std::function<std::size_t(std::span<char> room)>;

/// The bytes cannot be decoded from here on. All before this point have been given.
class Damaged : public Error {
 public:
  using Error::Error;
};

/// `raw` as UTF-8: unpacked if it is gzip, and converted if it has UTF-16's byte order mark. It throws Damaged.
Bytes decoded(Bytes raw);

}  // namespace weir::replay
