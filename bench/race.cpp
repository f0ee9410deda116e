#include "race.hpp"

#include <sched.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <ctime>
#include <deque>
#include <stdexcept>
#include <string>
#include <thread>
#include <vector>

namespace weir::bench {
namespace {

struct Pace {
  double (*clock)();
  int rounds;
  double round_nanoseconds;
};

double real_nanoseconds() {
  return std::chrono::duration<double, std::nano>(std::chrono::steady_clock::now().time_since_epoch()).count();
}

constexpr Pace racing{real_nanoseconds, 9, 40e6};
constexpr Pace sprinting{cpu_nanoseconds, 5, 10e6};
constexpr double stray_share = 0.001;
/// Threads begin this far apart in the key stream.
constexpr std::size_t thread_spacing = stride * 173;

/// Gives this thread the `index`th CPU that the process may use, so that two threads really overlap.
void pin(int index) {
  cpu_set_t cpus;
  sched_getaffinity(0, sizeof cpus, &cpus);
  int seen = 0;
  const int wanted = index % CPU_COUNT(&cpus);
  for (int cpu = 0; cpu < CPU_SETSIZE; ++cpu) {
    if (CPU_ISSET(cpu, &cpus) && seen++ != wanted) CPU_CLR(cpu, &cpus);
  }
  sched_setaffinity(0, sizeof cpus, &cpus);
}

class Runner {
 public:
  Runner(const Loop& loop, int threads, Pace pace) : loop_(loop), threads_(threads), pace_(pace) {}

  void run_round() {
    std::atomic<int> ready = 0;
    std::atomic<std::size_t> decisions = 0;
    std::atomic<double> nanoseconds = 0;
    const auto work = [&](int thread) {
      if (threads_ > 1) pin(thread);
      for (++ready; ready < threads_;) std::this_thread::yield();
      std::size_t made = 0;
      std::size_t admitted = 0;
      const double start = pace_.clock();
      double now = start;
      for (; now - start < pace_.round_nanoseconds; now = pace_.clock(), made += stride) {
        admitted += loop_(made_ + thread * thread_spacing + made);
      }
      nanoseconds += now - start;
      decisions += made;
      admitted_ += admitted;
    };
    std::vector<std::jthread> pool;
    pool.reserve(threads_);
    for (int thread = 0; thread < threads_; ++thread) pool.emplace_back(work, thread);
    pool.clear();
    made_ += decisions;
    times_.push_back(nanoseconds / static_cast<double>(decisions));
  }

  double median(std::string_view name, Path path) {
    const double share = static_cast<double>(admitted_) / static_cast<double>(made_);
    if (path != Path::either && (path == Path::admit ? 1 - share : share) > stray_share) {
      throw std::logic_error(std::string(name) + ": the share admitted was " + std::to_string(share));
    }
    std::sort(times_.begin() + 1, times_.end());  // the first round only warms up
    return times_[1 + pace_.rounds / 2];
  }

 private:
  const Loop& loop_;
  int threads_;
  Pace pace_;
  std::size_t made_ = 0;
  std::atomic<std::size_t> admitted_ = 0;
  std::vector<double> times_;
};

}  // namespace

Times race(std::string_view name, const Loop& ours, const Loop& other, Path path, int threads) {
  Runner first(ours, threads, racing);
  Runner second(other, threads, racing);
  for (int round = 0; round <= racing.rounds; ++round) {
    first.run_round();
    second.run_round();
  }
  return {first.median(name, path), second.median(name, path)};
}

std::vector<double> sprint(std::span<const Entrant> entrants) {
  std::deque<Runner> runners;
  for (const Entrant& entrant : entrants) runners.emplace_back(entrant.loop, 1, sprinting);
  for (int round = 0; round <= sprinting.rounds; ++round) {
    for (Runner& runner : runners) runner.run_round();
  }
  std::vector<double> times;
  times.reserve(entrants.size());
  for (const Entrant& entrant : entrants) times.push_back(runners[times.size()].median(entrant.name, entrant.path));
  return times;
}

double cpu_nanoseconds() {
  timespec time{};
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
  return static_cast<double>(time.tv_sec) * 1e9 + static_cast<double>(time.tv_nsec);
}

}  // namespace weir::bench
