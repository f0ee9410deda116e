#pragma once

#include <array>
#include <chrono>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "keys.hpp"
#include "survey/table.hpp"
#include "weir/weir.hpp"

namespace weir::bench {

using namespace std::chrono_literals;
using Kind = Algorithm::Kind;

void operation_table(const Report& choice);
void key_table(const Report& choice);
void large_store_table(const Report& choice);
void policy_table(const Report& choice);
void loading_table(const Report& choice);
void waiter_table(const Report& choice);

inline constexpr std::array all_kinds{Kind::token_bucket,    Kind::leaky_bucket, Kind::fixed_window,
                                      Kind::sliding_counter, Kind::warm_up,      Kind::sliding_window,
                                      Kind::concurrency};

inline std::string label_of(Kind kind) { return std::string("`").append(to_string(kind)) + "`"; }

inline Algorithm algorithm_of(Kind kind, std::int64_t count, Duration period) {
  const Algorithm algorithm(kind, count, period);
  return kind == Kind::warm_up ? algorithm.over(3 * period) : algorithm;
}

/// Refuses nothing. As with most rates, its count does not divide its period.
inline Algorithm generous(Kind kind) {
  const Algorithm algorithm = algorithm_of(kind, 90'000'001, 13ms);
  return kind == Kind::leaky_bucket ? algorithm.queue(1000) : algorithm;
}
/// Passes one call.
inline Algorithm strict(Kind kind) { return algorithm_of(kind, 1, 24h * 97); }

inline Policy per_user(const Algorithm& algorithm) { return {"api", {{"user", algorithm, {"user"}}}}; }

inline Request request_for(std::string_view user) {
  Request request;
  request.policy = "api";
  request.attrs.emplace_back("user", user);
  return request;
}

}  // namespace weir::bench
