#pragma once

#include <chrono>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <utility>

#include "weir/algorithm.hpp"
#include "weir/clock.hpp"

namespace weir::replay {

/// What a recording's times leave unsaid.
struct TimeOptions {
  enum class DateOrder : std::uint8_t { unknown, day_first, month_first };

  DateOrder date_order = DateOrder::unknown;
  std::shared_ptr<const TimeZone> zone{};  ///< of times that name none; null for UTC
};

/// Reads times as logs, databases and spreadsheets write them. A date is worked out only when it changes.
class TimeReader {
 public:
  explicit TimeReader(TimeOptions options = {}) : options_(std::move(options)) {}

  /// Throws BadRequest.
  Time read(std::string_view text);

 private:
  Time read_anew(std::string_view text);
  Time read_epoch(std::string_view text);
  void read_date(std::string_view text);

  TimeOptions options_;
  bool counts_seconds_ = false;
  std::string date_text_;  ///< all that came before the last time of day
  std::chrono::sys_days date_{};
  bool around_clock_ = false;  ///< `last_` with any other HH:MM:SS is that long after `midnight_`
  std::string last_;
  Time midnight_{};
};

}  // namespace weir::replay
