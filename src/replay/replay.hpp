#pragma once

#include <cstdint>
#include <ostream>
#include <stop_token>
#include <string>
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
  std::string store = "memory";       ///< or a Redis URL, whatever the rules say
  std::stop_token stop{};             ///< ends the replay; its keys are gone from Redis before the request returns
};

/// Runs a recording in time order, and tells `problems` of the lines that it skips. Throws UnknownPolicy, or
/// StoreDown if Redis fails.
Summary run(const Rules& rules, Reader& recording, const Options& options, std::ostream& problems);

}  // namespace weir::replay
