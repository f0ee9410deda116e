#pragma once

#include <array>
#include <cstdint>

#include "engine/fingerprint.hpp"
#include "weir/detail/kernel.hpp"

namespace weir::redis {

/// Finds the keys that are worth a pool, in fixed memory. A key loses its count to any other that lands on its
/// place, so a flood of cold keys makes none hot.
class Heat {
 public:
  /// True if the key is now hot.
  bool count_draw(detail::Fingerprint key, detail::Micros now) {
    Place& place = place_of(key);
    if (place.key != key || now - place.since >= span) place = {.key = key, .since = now};
    return ++place.heat > hot;
  }

  /// A refused key may be hot on another node, and it takes a pool to claim a share.
  void count_refusal(detail::Fingerprint key) {
    if (Place& place = place_of(key); place.key == key) place.heat += hot / 2;
  }

 private:
  static constexpr detail::Micros span = 1'000'000;
  static constexpr int hot = 16;

  struct Place {
    detail::Fingerprint key;
    detail::Micros since = 0;
    std::int64_t heat = 0;
  };

  Place& place_of(detail::Fingerprint key) { return places_[key.low % places_.size()]; }

  std::array<Place, 128> places_{};
};

}  // namespace weir::redis
