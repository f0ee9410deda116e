#pragma once

// Numbers with units, as people write them. All are read exactly, in any letter case, with spaces allowed.
// Each function throws BadRequest with a message that quotes the text and names the cause.

#include <cstddef>
#include <cstdint>
#include <string_view>

#include "weir/algorithm.hpp"
#include "weir/clock.hpp"
#include "weir/protection.hpp"

namespace weir::detail {

struct Rate {
  std::int64_t count;
  Period period;
  std::int64_t stretch = 1;  ///< how many times longer than typed the period is, to make the count whole
};

/// "5s", "1.5 min", "1m30s". Only "0" may go without a unit.
Duration parse_duration(std::string_view text);

/// A whole number from 0 to bounds::max_count.
std::int64_t parse_count(std::string_view text);

/// "10/s", "10/5min", "1000/month". A fractional count stretches the period: "1.5/s" is "3/2s".
Rate parse_rate(std::string_view text);

/// "20%", "0.5%", up to 1000%.
Portion parse_percent(std::string_view text);

/// "512MiB", "1.5GB", or a plain number of bytes.
std::size_t parse_bytes(std::string_view text);
/// A size of 1MiB or more, since a smaller cap on a store is a forgotten unit.
std::size_t parse_memory_cap(std::string_view text);

/// Whether two words differ in nothing but the case of ASCII letters.
bool same_word(std::string_view left, std::string_view right);

}  // namespace weir::detail
