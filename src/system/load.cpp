#include "system/load.hpp"

#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <cstdlib>
#include <fstream>
#include <map>
#include <sstream>
#include <string_view>
#include <utility>

namespace weir {
namespace detail {
namespace {

/// The file's first two numbers. A word such as "max" reads as zero.
std::pair<double, double> numbers_in(const std::string& path) {
  std::pair<double, double> numbers{};
  std::ifstream(path) >> numbers.first >> numbers.second;
  return numbers;
}

double number_in(const std::string& path) { return numbers_in(path).first; }

/// The number after `key`, in a file with a key at the start of each line.
double number_after(const std::string& path, std::string_view key) {
  std::ifstream file(path);
  for (std::string word, rest; file >> word && std::getline(file, rest);) {
    if (word == key) return std::strtod(rest.c_str(), nullptr);
  }
  return 0;
}

bool lists(const std::string& commas, const std::string& word) {
  return ("," + commas + ",").find("," + word + ",") != std::string::npos;
}

/// The process's cgroup for a version 1 controller, or for version 2 if `controller` is empty.
std::string cgroup_path(const std::string& root, const std::string& controller) {
  std::ifstream file(root + "/proc/self/cgroup");
  for (std::string id, controllers, path;
       std::getline(file, id, ':') && std::getline(file, controllers, ':') && std::getline(file, path);) {
    if (lists(controllers, controller)) return path;
  }
  return "";
}

/// The directories of that cgroup and of those above it, as far up as is mounted.
std::vector<std::string> cgroup_directories(const std::string& root, const std::string& controller) {
  std::string path = cgroup_path(root, controller);
  std::ifstream mounts(root + "/proc/self/mountinfo");
  for (std::string line; !path.empty() && std::getline(mounts, line);) {
    std::string unused;
    std::string top;
    std::string mount_point;
    std::string type;
    std::string options;
    std::istringstream(line) >> unused >> unused >> unused >> top >> mount_point;
    std::istringstream(line.substr(line.find(" - ") + 1)) >> unused >> type >> unused >> options;
    if (controller.empty() ? type != "cgroup2" : type != "cgroup" || !lists(options, controller)) continue;

    // A container may be shown only its own part of the tree.
    if (top != "/") path.erase(0, path.starts_with(top + "/") ? top.size() : path.size());
    std::vector<std::string> directories{root + mount_point};
    for (; path.size() > 1 && path.front() == '/'; path.resize(path.rfind('/'))) {
      directories.push_back(directories.front() + path);
    }
    return directories;
  }
  return {};
}

class Meter {
 public:
  explicit Meter(LoadSources sources)
      : sources_(std::move(sources)),
        unified_(cgroup_directories(sources_.root, "")),
        quotas_(cgroup_directories(sources_.root, "cpu")),
        usages_(cgroup_directories(sources_.root, "cpuacct")),
        memories_(cgroup_directories(sources_.root, "memory")) {
    cpu();
  }

  Load operator()() { return {.cpu = std::min(cpu(), 1.0), .memory = std::min(memory(), 1.0)}; }

 private:
  /// How much a counter has grown since it was last given.
  double growth(const std::string& name, double value) {
    return std::max(value - std::exchange(counters_.try_emplace(name, value).first->second, value), 0.0);
  }

  double cpu() {
    const double elapsed = growth("time", sources_.seconds());
    double fullest = busy_cpus();
    const auto weigh = [&](const std::string& group, double seconds_used, double quota, double period) {
      const double used = growth(group, seconds_used);
      if (quota > 0 && elapsed > 0) fullest = std::max(fullest, used * period / (quota * elapsed));
    };
    for (const std::string& group : unified_) {
      const auto [quota, period] = numbers_in(group + "/cpu.max");
      weigh(group, number_after(group + "/cpu.stat", "usage_usec") / 1e6, quota, period);
    }
    for (std::size_t level = 0; level < std::min(quotas_.size(), usages_.size()); ++level) {
      const std::string& group = quotas_[level];
      weigh(group, number_in(usages_[level] + "/cpuacct.usage") / 1e9, number_in(group + "/cpu.cfs_quota_us"),
            number_in(group + "/cpu.cfs_period_us"));
    }
    return fullest;
  }

  double busy_cpus() {
    const std::vector<int> allowed = sources_.cpus();
    double busy = 0;
    double idle = 0;
    std::ifstream file(sources_.root + "/proc/stat");
    for (std::string name, rest; file >> name && name.starts_with("cpu") && std::getline(file, rest);) {
      if (name == "cpu" || !std::ranges::binary_search(allowed, std::strtol(&name[3], nullptr, 10))) continue;
      std::istringstream columns(rest);
      double working = 0;
      double resting = 0;
      double ticks = 0;
      // The fourth and fifth are idle and iowait. Those past the eighth repeat earlier ones.
      for (int column = 1; column <= 8 && columns >> ticks; ++column) {
        (column == 4 || column == 5 ? resting : working) += ticks;
      }
      busy += growth(name + " busy", working);
      idle += growth(name + " idle", resting);
    }
    return busy > 0 ? busy / (busy + idle) : 0;
  }

  [[nodiscard]] double memory() const {
    double fullest = 0;
    const auto weigh = [&fullest](double used, double limit) {
      if (limit > 0) fullest = std::max(fullest, used / limit);
    };
    // The kernel drops cached files before it runs out, so they are not in use.
    const auto working_set = [](const std::string& group, const std::string& usage, const std::string& prefix) {
      const std::string stat = group + "/memory.stat";
      return number_in(group + usage) - number_after(stat, prefix + "inactive_file") -
             number_after(stat, prefix + "active_file");
    };
    const std::string machine = sources_.root + "/proc/meminfo";
    const double total = number_after(machine, "MemTotal:");
    weigh(total - number_after(machine, "MemAvailable:"), total);
    for (const std::string& group : unified_) {
      const double used = working_set(group, "/memory.current", "");
      weigh(used, number_in(group + "/memory.max"));
      weigh(used, number_in(group + "/memory.high"));
    }
    for (const std::string& group : memories_) {
      weigh(working_set(group, "/memory.usage_in_bytes", "total_"), number_in(group + "/memory.limit_in_bytes"));
    }
    return fullest;
  }

  LoadSources sources_;
  std::vector<std::string> unified_;
  std::vector<std::string> quotas_;
  std::vector<std::string> usages_;
  std::vector<std::string> memories_;
  std::map<std::string, double> counters_;
};

std::vector<int> allowed_cpus() {
  cpu_set_t set{};
  sched_getaffinity(getpid(), sizeof set, &set);
  std::vector<int> cpus;
  for (int cpu = 0; cpu < CPU_SETSIZE; ++cpu) {
    if (CPU_ISSET(cpu, &set)) cpus.push_back(cpu);
  }
  return cpus;
}

double steady_seconds() {
  return std::chrono::duration<double>(std::chrono::steady_clock::now().time_since_epoch()).count();
}

}  // namespace

LoadMeter load_meter(LoadSources sources) { return Meter(std::move(sources)); }

std::size_t cgroup_memory_cap(const std::string& root) {
  constexpr double as_good_as_none = 0x1p62;  // version 1 has no word for it
  std::size_t cap = SIZE_MAX;
  for (const auto& [controller, file] : {std::pair{"", "/memory.max"}, {"memory", "/memory.limit_in_bytes"}}) {
    for (const std::string& group : cgroup_directories(root, controller)) {
      const double limit = number_in(group + file);
      if (limit > 0 && limit < as_good_as_none) cap = std::min(cap, static_cast<std::size_t>(limit));
    }
  }
  return cap;
}

}  // namespace detail

LoadMeter system_load() {
  return detail::load_meter({.root = "", .seconds = detail::steady_seconds, .cpus = detail::allowed_cpus});
}

}  // namespace weir
