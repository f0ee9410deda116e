#pragma once

#include <string_view>

namespace weir::server::log {

/// Standard error, as a place that may be full or unread. Neither holds up the thread that writes for long.
class Output {
 public:
  /// False if the line did not get out whole.
  bool write(std::string_view line);

 private:
  bool put(std::string_view bytes);

  bool stalled_ = false;  ///< the last write failed, so the next does not wait
  bool mid_line_ = false;
};

}  // namespace weir::server::log
