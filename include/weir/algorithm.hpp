#pragma once

#include <chrono>
#include <cstdint>
#include <memory>
#include <optional>
#include <ratio>
#include <string_view>

#include "weir/clock.hpp"

namespace weir {

/// A length of time. Given as std::chrono::weeks or months, it follows the calendar.
class Period {
 public:
  enum class Unit : std::uint8_t { plain, week, month };

  template <class Rep, class Ratio>
  constexpr Period(std::chrono::duration<Rep, Ratio> length)  // NOLINT(google-explicit-constructor)
      : length_(detail::to_duration(length)) {
    if (std::ratio_equal_v<Ratio, std::chrono::weeks::period>) unit_ = Unit::week;
    if (std::ratio_equal_v<Ratio, std::chrono::months::period>) unit_ = Unit::month;
  }

  /// For months, their average length.
  [[nodiscard]] constexpr Duration length() const { return length_; }
  [[nodiscard]] constexpr Unit unit() const { return unit_; }
  bool operator==(const Period&) const = default;

 private:
  Duration length_;
  Unit unit_ = Unit::plain;
};

/// Where a fixed window's days begin. weir::time_zone() in weir/rules.hpp loads one by name.
class TimeZone {
 public:
  virtual ~TimeZone() = default;
  [[nodiscard]] virtual std::chrono::seconds offset_at(std::chrono::sys_seconds time) const = 0;
  /// The first instant of a local date.
  [[nodiscard]] virtual std::chrono::sys_seconds start_of(std::chrono::local_days date) const = 0;
};

enum class Align : std::uint8_t { clock, first_request };

/// One algorithm with its numbers. Make one with the functions below the class.
/// An option that its algorithm does not take, or a number out of range, throws InvalidRule.
class Algorithm {
 public:
  enum class Kind : std::uint8_t {
    token_bucket,
    leaky_bucket,
    fixed_window,
    sliding_window,
    sliding_counter,
    warm_up,
    concurrency
  };

  struct Options {
    std::optional<std::int64_t> burst;
    std::optional<std::int64_t> queue;
    std::optional<Align> align;
    std::shared_ptr<const TimeZone> timezone;
    std::optional<Duration> margin;
    std::optional<Duration> over;
    std::optional<Duration> lease;

    bool operator==(const Options&) const = default;
  };

  /// Concurrency ignores `period`.
  Algorithm(Kind kind, std::int64_t count, Period period);

  [[nodiscard]] Algorithm burst(std::int64_t tokens) const;                      ///< token_bucket
  [[nodiscard]] Algorithm queue(std::int64_t places) const;                      ///< leaky_bucket
  [[nodiscard]] Algorithm align(Align how) const;                                ///< fixed_window
  [[nodiscard]] Algorithm timezone(std::shared_ptr<const TimeZone> zone) const;  ///< fixed_window
  [[nodiscard]] Algorithm margin(Duration extra) const;                          ///< sliding_window
  [[nodiscard]] Algorithm over(Duration warming) const;                          ///< warm_up
  [[nodiscard]] Algorithm lease(Duration life) const;                            ///< concurrency

  /// Takes the options that are not set here from `base`, if that is the same kind of algorithm.
  [[nodiscard]] Algorithm inheriting(const Algorithm& base) const;
  /// Checks that the numbers and options work together. Limiters and engines call it.
  void validate() const;

  [[nodiscard]] Kind kind() const { return kind_; }
  [[nodiscard]] std::int64_t count() const { return count_; }
  [[nodiscard]] Period period() const { return period_; }
  [[nodiscard]] const Options& options() const { return options_; }
  /// The largest cost that can ever pass.
  [[nodiscard]] std::int64_t size() const;
  bool operator==(const Algorithm&) const = default;

 private:
  [[nodiscard]] Algorithm taking(std::string_view option, Kind owner) const;

  Kind kind_;
  std::int64_t count_;
  Period period_;
  Options options_;
};

/// The algorithm's key in a rules file.
std::string_view to_string(Algorithm::Kind kind);

Algorithm token_bucket(std::int64_t count, Period period);
Algorithm leaky_bucket(std::int64_t count, Period period);
Algorithm fixed_window(std::int64_t count, Period period);
Algorithm sliding_window(std::int64_t count, Period period);
Algorithm sliding_counter(std::int64_t count, Period period);
/// Needs over().
Algorithm warm_up(std::int64_t count, Period period);
Algorithm concurrency(std::int64_t slots);

}  // namespace weir
