// Resident memory for each key in use.

#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <fstream>
#include <functional>
#include <stdexcept>
#include <string>

#include "folly_peer.hpp"
#include "rows.hpp"

namespace weir::bench {
namespace {

constexpr std::size_t keys = 1'000'000;

/// Returns what holds the keys, or null if some are not there.
using Fill = std::function<std::shared_ptr<void>()>;

double private_bytes() {
  double mapped = 0;
  double resident = 0;
  double shared = 0;
  std::ifstream("/proc/self/statm") >> mapped >> resident >> shared;
  return (resident - shared) * static_cast<double>(sysconf(_SC_PAGESIZE));
}

/// In a process of its own, where no freed memory can be reused.
double bytes_per_key(const Fill& fill) {
  std::array<int, 2> ends{};
  if (pipe(ends.data()) != 0) throw std::runtime_error("cannot make a pipe");
  double bytes = 0;
  const pid_t child = fork();
  if (child == 0) {
    const double before = private_bytes();
    const auto table = fill();
    bytes = (private_bytes() - before) / keys;
    _exit(table && write(ends[1], &bytes, sizeof bytes) == sizeof bytes ? 0 : 1);
  }
  close(ends[1]);
  const bool answered = read(ends[0], &bytes, sizeof bytes) == sizeof bytes;
  close(ends[0]);
  waitpid(child, nullptr, 0);
  if (!answered) throw std::logic_error("a table did not hold all of its keys");
  return bytes;
}

std::shared_ptr<void> fill_limiter() {
  auto limiter = filled_limiter(refusing, keys);
  return limiter->stats().keys == keys ? limiter : nullptr;
}

std::shared_ptr<void> fill_engine() {
  const MemoryStore store;
  auto engine = std::make_shared<Engine>(std::vector{per_user_policy(refusing)}, store);
  for (std::size_t index = 0; index < keys; ++index) engine->decide({"api", {{"user", Key(index).text()}}});
  return store.stats().keys == keys ? engine : nullptr;
}

}  // namespace

void memory_rows(Report& report) {
  report.section("Bytes a key, with a million in use", "weir", "folly");
  const auto row = [&](const std::string& name, const Fill& fill) {
    if (!report.wants(name)) return;
    const double ours = bytes_per_key(fill);
    const double folly = bytes_per_key([] { return filled_folly_table(refusing, keys); });
    report.add({name, ours, folly, ours, "B", at_most(48)});
  };
  row("memory/KeyedLimiter", fill_limiter);
  row("memory/Engine", fill_engine);
}

}  // namespace weir::bench
