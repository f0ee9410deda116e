#pragma once

#include <compare>
#include <cstdint>

namespace weir::detail {

/// 96 bits of a secretly keyed hash, which stand for a key of any length.
struct Fingerprint {
  std::uint64_t low = 0;
  std::uint32_t high = 0;

  auto operator<=>(const Fingerprint&) const = default;
  Fingerprint operator^(Fingerprint salt) const { return {low ^ salt.low, high ^ salt.high}; }
};

}  // namespace weir::detail
