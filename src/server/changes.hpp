#pragma once

#include <exception>
#include <new>
#include <utility>

#include "server/retry.hpp"
#include "server/shortage.hpp"

namespace weir::server {

/// Follows the readings of files, and says when a change has settled: half of a file can be valid.
template <class Reading>
class Changes {
 public:
  explicit Changes(Reading first) : latest_(first), taken_(std::move(first)) {}

  /// True once for a new reading, when it is the same twice in a row or is `urgent`.
  bool take(Reading reading, bool urgent) {
    const bool is_new = reading != taken_;
    const bool settled = reading == latest_ && (is_new || retry_.due());
    latest_ = std::move(reading);
    if (!settled && !urgent) return false;
    taken_ = latest_;
    if (is_new) retry_.cancel();
    return true;
  }

  /// For when the reading could not be used. If memory or descriptors were lacking, it is given again later.
  void note_failure(const std::exception& error) {
    if (dynamic_cast<const std::bad_alloc*>(&error) != nullptr || out_of_descriptors()) retry_.later();
  }

  [[nodiscard]] const Reading& taken() const { return taken_; }

 private:
  Reading latest_;
  Reading taken_;
  Retry retry_;
};

}  // namespace weir::server
