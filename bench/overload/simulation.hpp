#pragma once

// Random callers, a real Engine on a manual clock, and a simulated back end. Times are in seconds.

#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "weir/policy.hpp"

namespace weir::overload {

/// How service times vary. `narrow` and `heavy` are log-normal, with a sigma of 0.25 and 1.25.
enum class Spread : std::uint8_t { constant, narrow, exponential, heavy };

struct Phase {
  std::string name;
  double seconds = 0;
  double load = 0;           ///< arrivals, as a multiple of the scenario's full capacity
  double workers = 1;        ///< as a part of the scenario's
  double slowness = 1;       ///< multiplies service times
  double fast_failures = 0;  ///< the part of calls that fail at once
};

struct Scenario {
  int workers = 0;
  double latency = 0;  ///< the mean service time
  Spread spread = Spread::narrow;
  std::vector<Phase> phases{};
  bool shares_cores = false;
  int nodes = 1;  ///< that share the callers and the back end, each with a limit of its own
  std::uint64_t seed = 1;

  [[nodiscard]] double capacity(const Phase& phase) const;
  [[nodiscard]] double unloaded_p99(const Phase& phase) const;
  /// When a caller gives up, and reports a failure.
  [[nodiscard]] double deadline() const { return 10 * unloaded_p99({}); }
};

struct Figures {
  double goodput = 0;  ///< successes within the deadline, a second
  double p99 = 0;      ///< of admitted calls, with the deadline for those that missed it
};

class Run {
 public:
  /// With no limit, every call goes in.
  Run(const Scenario& scenario, const std::optional<Limit>& limit);

  /// Of the calls that ended in that time.
  [[nodiscard]] Figures between(double from, double to) const;
  /// A phase's goodput as a part of its capacity, and its p99 as a multiple of the unloaded one.
  /// The first `skipped` part of the phase is left out.
  [[nodiscard]] Figures score(std::size_t phase, double skipped = 0) const;
  /// The limit that the last admitted call had met, or zero.
  [[nodiscard]] std::int64_t limit_at(double time) const;

 private:
  class Simulation;

  struct Ending {
    double time;
    double latency;
    bool good;
  };

  Scenario scenario_;
  std::vector<Ending> endings_;
  std::vector<std::pair<double, std::int64_t>> limits_;
};

}  // namespace weir::overload
