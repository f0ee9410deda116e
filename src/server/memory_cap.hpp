#pragma once

#include <cstddef>

namespace weir::server {

/// Under a cap on the process's memory, from `ulimit` or a cgroup, lowers what connections may fill between them.
/// Returns what is then left for the store, or SIZE_MAX. Call it before any thread starts.
std::size_t fit_memory_cap(std::size_t threads);

}  // namespace weir::server
