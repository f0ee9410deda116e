#pragma once

// Lengths of time for people, in the words that units.hpp reads.

#include <array>
#include <chrono>
#include <string>
#include <utility>

#include "weir/algorithm.hpp"

namespace weir::detail {

/// Exact, in the largest unit that divides it: "90s", "2h".
inline std::string duration_text(Duration length) {
  using namespace std::chrono_literals;
  constexpr auto units = std::to_array<std::pair<Duration, const char*>>(
      {{24h, "d"}, {1h, "h"}, {1min, "min"}, {1s, "s"}, {1ms, "ms"}});
  if (length == 0s) return "0s";
  for (const auto& [size, name] : units) {
    if (length % size == 0s) return std::to_string(length / size) + name;
  }
  return std::to_string(length.count()) + "us";
}

/// Rounded up, such as "4s" or "1h30min".
inline std::string rough_text(Duration length) {
  const auto seconds = std::chrono::ceil<std::chrono::seconds>(length).count();
  const auto minutes = std::chrono::ceil<std::chrono::minutes>(length).count();
  if (seconds < 120) return std::to_string(seconds) + "s";
  if (minutes < 60) return std::to_string(minutes) + "min";
  return std::to_string(minutes / 60) + "h" + (minutes % 60 == 0 ? "" : std::to_string(minutes % 60) + "min");
}

/// What follows the slash of a rate: "s", "5min", "month".
inline std::string period_text(Period period) {
  const Duration length = period.length();
  std::string text = duration_text(length);
  if (period.unit() == Period::Unit::week) text = std::to_string(length / std::chrono::weeks{1}) + "week";
  if (period.unit() == Period::Unit::month) text = std::to_string(length / std::chrono::months{1}) + "month";
  return text[0] == '1' && text[1] >= 'a' ? text.substr(1) : text;
}

}  // namespace weir::detail
