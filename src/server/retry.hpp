#pragma once

#include <algorithm>

namespace weir::server {

/// Counts the rounds of a periodic job until something that failed is tried again, ever less often.
class Retry {
 public:
  void later() { left_ = gap_ = std::clamp(2 * gap_, 1, longest_gap); }
  void cancel() { left_ = gap_ = 0; }
  [[nodiscard]] bool pending() const { return left_ > 0; }
  /// Call it once in each round.
  [[nodiscard]] bool due() {
    if (!pending()) return false;
    return --left_ == 0;
  }

 private:
  static constexpr int longest_gap = 32;

  int gap_ = 0;
  int left_ = 0;
};

}  // namespace weir::server
