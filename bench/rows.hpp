#pragma once

#include <cstddef>
#include <memory>

#include "keys.hpp"
#include "race.hpp"
#include "report.hpp"
#include "weir/engine.hpp"
#include "weir/keyed_limiter.hpp"
#include "workload.hpp"

namespace weir::bench {

void memory_rows(Report& report);
void bucket_rows(Report& report);
void algorithm_rows(Report& report);
void policy_rows(Report& report);
void stall_rows(Report& report);

inline Algorithm bucket_for(const Workload& work) {
  return token_bucket(work.count, work.period).burst(work.burst);
}

/// The policy "api": one bucket for each "user".
inline Policy per_user_policy(const Workload& work) { return {"api", {{"user", bucket_for(work), {"user"}}}}; }

inline std::shared_ptr<KeyedLimiter> filled_limiter(const Workload& work, std::size_t keys) {
  auto limiter = std::make_shared<KeyedLimiter>(bucket_for(work));
  for (std::size_t index = 0; index < keys; ++index) limiter->try_acquire(Key(index).text(), work.first_cost);
  return limiter;
}

inline Loop keyed_loop(std::shared_ptr<KeyedLimiter> limiter, const KeyStream& stream) {
  return loop_of([limiter = std::move(limiter), &stream](std::size_t number) {
    return limiter->try_acquire(stream[number]).allowed();
  });
}

}  // namespace weir::bench
