#pragma once

#include <chrono>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "routes/forwarding.hpp"
#include "server/gateway/head.hpp"

namespace weir::server::gateway {

/// Looks for a vendor's stop in a response as it passes. Each function gives the sign that it has just seen, or
/// null, and a response shows at most one.
class StopLookout {
 public:
  static constexpr std::size_t most_read = 64 * 1024;

  const routes::StopSign* read_head(std::span<const routes::StopSign> signs, const Head& response);
  /// `last` if the body ends with this.
  const routes::StopSign* read_body(std::string_view data, bool last);

 private:
  std::vector<const routes::StopSign*> candidates_;  ///< their status fits
  std::size_t read_ = 0;
  std::string tail_;  ///< of the body so far, without white space
};

/// How long `response` asks to be left alone, or else the sign's own time, within the sign's cap.
Duration pause_length(const routes::StopSign& sign, const Head& response);

}  // namespace weir::server::gateway
