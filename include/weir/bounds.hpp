#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>

/// The sizes that weir accepts. Past one, a call throws.
namespace weir::bounds {

inline constexpr std::int64_t max_count = 1'000'000'000'000;  ///< counts, bursts and costs
inline constexpr std::chrono::microseconds min_period = std::chrono::milliseconds{1};
inline constexpr std::chrono::microseconds max_period = std::chrono::days{366};  ///< also leases, holds, pauses
inline constexpr std::chrono::microseconds max_refill = 10 * max_period;
inline constexpr std::chrono::microseconds max_debt = 2 * max_refill;  ///< a deeper debt is cut to this
inline constexpr std::chrono::microseconds max_time = std::chrono::seconds{3'800'000'000};  ///< the year 2090

inline constexpr std::size_t max_limits = 32;      ///< in one policy
inline constexpr std::size_t max_attributes = 64;  ///< in one request
inline constexpr std::size_t max_name = 128;       ///< bytes in the name of a policy, limit or attribute
inline constexpr std::size_t max_value = 4096;     ///< bytes in an attribute's value or an id

inline constexpr std::size_t max_items = 32;                 ///< in one call
inline constexpr std::size_t max_item_algorithms = 100'000;  ///< different ones of each kind, for a store

}  // namespace weir::bounds
