#pragma once

#include <cstddef>
#include <functional>
#include <string>
#include <vector>

#include "weir/protection.hpp"

namespace weir::detail {

/// What a meter asks of the system.
struct LoadSources {
  std::string root;                        ///< put before /proc and the cgroups' mount points
  std::function<double()> seconds;         ///< a steady clock
  std::function<std::vector<int>()> cpus;  ///< those that the process may run on
};

/// Gives the fullest of all that bounds the process: its CPUs, the machine's memory, and each limit of its cgroup
/// and of those above. What cannot be read counts as unused.
LoadMeter load_meter(LoadSources sources);

/// The lowest limit on memory of the process's cgroup and of those above, or SIZE_MAX. `root` is as above.
std::size_t cgroup_memory_cap(const std::string& root);

}  // namespace weir::detail
