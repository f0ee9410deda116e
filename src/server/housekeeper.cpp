#include "server/housekeeper.hpp"

#include <algorithm>
#include <array>
#include <chrono>
#include <condition_variable>
#include <functional>
#include <mutex>
#include <string>
#include <utility>

#include "server/shortage.hpp"

namespace weir::server {
namespace {

using Clock = std::chrono::steady_clock;

/// Runs every `period`, or less often if it would otherwise take more than one part in `rest` of the time.
struct Chore {
  std::function<void()> work;
  Clock::duration period;
  int rest;
  Clock::time_point due = Clock::now() + period;

  void run() {
    const auto start = Clock::now();
    survive("housekeeping", work);
    due = start + std::max(period, rest * (Clock::now() - start));
  }
};

}  // namespace

Housekeeper::Housekeeper(const Storage& storage, Duration save_every)
    : storage_(&storage), save_every_(save_every), thread_([this](const std::stop_token& stop) { run(stop); }) {}

bool Housekeeper::finish() {
  thread_.request_stop();
  thread_.join();
  save();
  return !unsaved_;
}

void Housekeeper::run(const std::stop_token& stop) {
  using std::chrono::seconds;
  std::array chores{Chore{[this] { sweep(); }, seconds{5}, 100}, Chore{[this] { save(); }, save_every_, 10},
                    Chore{[this] { report_if_full(); }, seconds{1}, 100}};
  std::mutex mutex;
  std::unique_lock lock(mutex);
  std::condition_variable_any alarm;
  while (true) {
    Chore& next = *std::ranges::min_element(chores, {}, &Chore::due);
    if (alarm.wait_until(lock, stop, next.due, [&] { return stop.stop_requested(); })) return;
    next.run();
  }
}

void Housekeeper::sweep() const {
  if (storage_->memory()) storage_->memory()->sweep();
}

void Housekeeper::save() {
  // The store counts a save that failed as one that began, so it no longer says that it has changed.
  if (!storage_->file() || !(unsaved_ || storage_->memory()->changed())) return;
  try {
    storage_->file()->save(*storage_->memory());
    if (std::exchange(unsaved_, false)) log::write({"saved"}, "usage is saved again");
  } catch (const std::exception& error) {
    unsaved_ = true;
    ++failed_saves_;
    log::write({"save_failed", log::Level::error, 10}, std::string("usage is not saved: ") + cause_of(error));
  }
}

void Housekeeper::report_if_full() {
  const MemoryStats stats = storage_->memory_stats();
  if (stats.refused_full == std::exchange(reported_refusals_, stats.refused_full)) return;
  log::write(log::rare("store_full", log::Level::warning),
             "the store is full, and refuses calls that need more room; see --max-keys and --max-bytes",
             {{"keys", stats.keys}, {"bytes", stats.bytes}, {"refused", stats.refused_full}});
}

}  // namespace weir::server
