// The longest single decision while a large table is being worked on.

#include <sys/resource.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <fstream>
#include <functional>
#include <random>
#include <stdexcept>
#include <string>
#include <thread>

#include "rows.hpp"

namespace weir::bench {
namespace {

using Clock = std::chrono::steady_clock;
using Milliseconds = std::chrono::duration<double, std::milli>;

constexpr std::size_t keys = 10'000'000;
constexpr Milliseconds goal{1};

struct Gaps {
  Milliseconds longest{};
  Milliseconds longest_preempted{};  ///< during which the system gave one of our cores to another task
  std::size_t steps = 0;
  Clock::duration total{};
};

long preemptions() {
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  return usage.ru_nivcsw;
}

/// Times each call of `step(number)` until one returns false.
template <class Step>
Gaps watch(Step step) {
  Gaps gaps;
  long preempted = preemptions();
  const auto start = Clock::now();
  auto last = start;
  for (bool more = true; more;) {
    more = step(gaps.steps++);
    const auto now = Clock::now();
    const Milliseconds gap = now - std::exchange(last, now);
    if (gap <= gaps.longest && gaps.steps % 64 != 0) continue;
    const long before = std::exchange(preempted, preemptions());
    Milliseconds& longest = before == preempted ? gaps.longest : gaps.longest_preempted;
    longest = std::max(longest, gap);
    last = Clock::now();
  }
  gaps.total = last - start;
  return gaps;
}

/// Times each call of `step()` while another thread does `chore`.
template <class Step>
Gaps watch_beside(const std::function<void()>& chore, Step step) {
  std::atomic<bool> done = false;
  const std::jthread other([&] {
    chore();
    done = true;
  });
  return watch([&](std::size_t /*number*/) {
    step();
    return !done;
  });
}

/// The gaps that the machine itself leaves in a loop that does nothing, with as many threads busy.
Gaps noise(Clock::duration length, int threads) {
  const auto end = Clock::now() + length;
  const auto spin = [end] { return watch([end](std::size_t /*number*/) { return Clock::now() < end; }); };
  return threads == 1 ? spin() : watch_beside(spin, [] {});
}

void add(Report& report, const std::string& name, const Gaps& gaps, int threads) {
  if (!report.wants(name)) return;
  const Gaps control = noise(gaps.total, threads);
  report.add({name, gaps.longest.count(), control.longest.count(), gaps.longest.count(), "ms",
              at_most(goal.count()),
              "preempted: " + std::to_string(gaps.longest_preempted.count()).substr(0, 4) + " ms"});
}

void require(bool holds, const char* what) {
  if (!holds) throw std::logic_error(what);
}

/// Sliding windows own memory beside the table, and here the decisions themselves do the sweeping.
void window_row(Report& report, const std::string& name) {
  if (!report.wants(name)) return;
  ManualClock clock;
  KeyedLimiter limiter(sliding_window(5, std::chrono::seconds{1}), {.max_bytes = SIZE_MAX, .clock = &clock});
  add(report, name, watch([&](std::size_t index) {
        if (index >= keys) clock.advance(std::chrono::milliseconds{1});
        limiter.try_acquire(Key(index < keys ? index : 0).text());
        return index < keys || limiter.stats().keys > 1;
      }),
      1);
}

}  // namespace

void stall_rows(Report& report) {
  const std::string growing = "stall/growing";
  const std::string saving = "stall/saving";
  const std::string sweeping = "stall/sweeping";
  report.section("Longest decision, ten million keys", "weir ms", "idle loop");
  window_row(report, "stall/sliding-windows");
  if (!report.wants(growing) && !report.wants(saving) && !report.wants(sweeping)) return;

  const MemoryStore store;
  Engine engine({per_user_policy(admitting_live)}, store);
  const auto decide = [&](std::size_t index, std::int64_t cost) {
    require(engine.decide({"api", {{"user", Key(index).text()}}, cost}).allowed(), "a decision was refused");
  };
  std::mt19937_64 random;
  const auto decide_any = [&] { decide(random() % keys, 1); };

  const Gaps growth = watch([&](std::size_t index) {
    decide(index, admitting_live.first_cost);
    return index + 1 < keys;
  });
  require(store.stats().keys == keys, "the table does not hold every key");
  add(report, growing, growth, 1);

  if (report.wants(saving)) {
    std::ofstream sink("/dev/null", std::ios::binary);
    add(report, saving, watch_beside([&] { store.save(sink); }, decide_any), 2);
  }
  if (report.wants(sweeping)) {
    engine.reload({per_user_policy(admitting)});  // at this rate every key is idle within microseconds
    const Gaps sweep = watch_beside([&] { store.sweep(); }, decide_any);
    require(store.stats().keys < keys / 2, "the sweep left the idle keys");
    add(report, sweeping, sweep, 2);
  }
}

}  // namespace weir::bench
