#include "server/memory_cap.hpp"

#include <malloc.h>
#include <pthread.h>
#include <sys/resource.h>

#include <algorithm>
#include <cstdint>
#include <string>

#include "server/allowance.hpp"
#include "server/log.hpp"
#include "system/load.hpp"

namespace weir::server {
namespace {

constexpr std::size_t mebibyte = std::size_t{1} << 20U;
constexpr std::size_t taken_at_rest = 32 * mebibyte;  // the program, its libraries and the reserve
constexpr std::size_t least_to_share = 16 * mebibyte;
constexpr std::size_t small_stack = mebibyte;
constexpr std::size_t other_threads = 12;

std::size_t soft_limit(int resource) {
  rlimit limit{};
  getrlimit(resource, &limit);
  return limit.rlim_cur;
}

/// `ulimit` counts memory that is only set aside, which is by default 72 MiB for each thread.
void set_little_aside() {
  mallopt(M_ARENA_MAX, 1);
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, small_stack);
  pthread_setattr_default_np(&attributes);
  pthread_attr_destroy(&attributes);
}

}  // namespace

std::size_t fit_memory_cap(std::size_t threads) {
  const std::size_t by_ulimit = std::min(soft_limit(RLIMIT_AS), soft_limit(RLIMIT_DATA));
  const std::size_t cap = std::min(by_ulimit, detail::cgroup_memory_cap(""));
  if (cap == SIZE_MAX) return cap;
  if (by_ulimit != RLIM_INFINITY) set_little_aside();

  const std::size_t taken = taken_at_rest + ((threads + other_threads) * small_stack);
  const std::size_t to_share = std::max(cap, taken + least_to_share) - taken;
  if (const std::size_t pool = to_share / 12; pool < Allowance::shared_bytes) {
    Allowance::shared_bytes = pool;
    log::info("large requests may take " + std::to_string(pool / mebibyte) +
              " MiB between them, because memory is capped at " + std::to_string(cap / mebibyte) + " MiB");
  }
  return to_share / 2;
}

}  // namespace weir::server
