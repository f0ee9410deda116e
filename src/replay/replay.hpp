#pragma once

#include <cstdint>
#include <functional>
#include <ostream>
#include <stop_token>
#include <string>
#include <string_view>

#include "replay/input/recording.hpp"
#include "replay/summary.hpp"
#include "replay/time_order.hpp"
#include "weir/rules.hpp"

namespace weir::replay {

inline constexpr std::int64_t max_reported_lines = 100;

struct Options {
  std::string_view policy{};          ///< for events that name none
  std::string_view origin{};          ///< stands for the recording in messages
  std::ostream* decisions = nullptr;  ///< gets one JSON answer a line; the replay stops if it fails
  /// Is told of skipped lines, in one line of printable text each.
  std::function<void(const std::string&)> complain = [](const std::string& /*problem*/) {};
  std::string store = "memory";        ///< or a Redis URL, whatever the rules say
  std::stop_token stop{};              ///< ends the replay; its keys are gone from Redis before the request returns
  const Rules* other_rules = nullptr;  ///< to compare with, in memory
  std::string_view other_origin{};
};

/// Gives events to the sink in time order, and returns how many lines were late.
using Feed = std::function<std::int64_t(const TimeOrder::Sink&)>;

/// The recording's own events. It must outlive the feed.
Feed feed_from(Recording& recording);

/// Runs a recording. If `feed` is given, the events come from that, and were read from this recording before.
/// Throws BadRequest for options that do not fit the rules, Unusable, or StoreDown if Redis fails.
Summary run(const Rules& rules, Recording& recording, const Options& options, const Feed& feed = {});

}  // namespace weir::replay
