#pragma once

#include <cstdint>
#include <ostream>
#include <string_view>

#include "replay/event.hpp"
#include "replay/summary.hpp"
#include "weir/rules.hpp"

namespace weir::replay {

inline constexpr std::int64_t max_reported_lines = 100;

struct Options {
  std::string_view policy{};          ///< for events that name none
  std::string_view origin{};          ///< stands for the recording in messages
  std::ostream* decisions = nullptr;  ///< gets one JSON answer a line; the replay stops if it fails
};

/// Runs a recording in time order, and tells `problems` of the lines that it skips. Throws UnknownPolicy.
Summary run(const Rules& rules, Reader& recording, const Options& options, std::ostream& problems);

}  // namespace weir::replay
