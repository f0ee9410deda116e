#pragma once

// Which of a recording's columns is meant by a name. A lower rank is a better fit.

#include <climits>
#include <string_view>

namespace weir::replay {

inline constexpr int no_fit = INT_MAX;

/// The request's target as the client sent it, with its query.
inline constexpr std::string_view target_column = "request_uri";
inline constexpr std::string_view forwarded_column = "x_forwarded_for";

/// Letter case and punctuation count for little, and servers' own names for the usual columns are known.
int rank_as(std::string_view wanted, std::string_view column);
int rank_as_time(std::string_view column);

}  // namespace weir::replay
