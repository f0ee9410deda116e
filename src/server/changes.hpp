#pragma once

#include <utility>

namespace weir::server {

/// Follows the readings of files, and says when a change has settled: half of a file can be valid.
template <class Reading>
class Changes {
 public:
  explicit Changes(Reading first) : latest_(first), taken_(std::move(first)) {}

  /// True once for a new reading, when it is the same twice in a row or is `urgent`.
  bool take(Reading reading, bool urgent) {
    const bool settled = reading == latest_ && reading != taken_;
    latest_ = std::move(reading);
    if (settled || urgent) taken_ = latest_;
    return settled || urgent;
  }

  [[nodiscard]] const Reading& taken() const { return taken_; }

 private:
  Reading latest_;
  Reading taken_;
};

}  // namespace weir::server
