#pragma once

#include <bitset>
#include <chrono>
#include <cstddef>
#include <memory>
#include <string>
#include <string_view>

#include "weir/algorithm.hpp"

namespace weir {

/// Hours of the week, such as "Mon-Fri 09:00-18:00", by the clocks of a time zone.
class Schedule {
 public:
  /// With no zone it is UTC. Throws InvalidRule.
  explicit Schedule(std::string_view text, std::shared_ptr<const TimeZone> zone = nullptr);

  [[nodiscard]] bool contains(std::chrono::sys_seconds time) const;
  /// A later time, before which contains() does not change.
  [[nodiscard]] std::chrono::sys_seconds steady_until(std::chrono::sys_seconds time) const;
  [[nodiscard]] const std::string& text() const { return text_; }

 private:
  static constexpr std::size_t minutes_a_week = std::size_t{7} * 24 * 60;

  std::shared_ptr<const std::bitset<minutes_a_week>> minutes_;  ///< from Monday 00:00
  std::string text_;
  std::shared_ptr<const TimeZone> zone_;
};

}  // namespace weir
