#include "server/admin/every_second.hpp"

#include <chrono>
#include <condition_variable>
#include <mutex>
#include <utility>

#include "server/shortage.hpp"

namespace weir::server::admin {

std::jthread every_second(std::function<void(std::int64_t, const std::stop_token&)> tick) {
  return std::jthread([tick = std::move(tick)](const std::stop_token& stop) {
    using std::chrono::seconds;
    const auto start = std::chrono::steady_clock::now();
    const auto elapsed = [&] { return std::chrono::floor<seconds>(std::chrono::steady_clock::now() - start); };
    std::mutex mutex;
    std::unique_lock lock(mutex);
    std::condition_variable_any alarm;
    do {
      survive("upkeep", [&] { tick(elapsed().count(), stop); });
    } while (!alarm.wait_until(lock, stop, start + elapsed() + seconds{1}, [&] { return stop.stop_requested(); }));
  });
}

}  // namespace weir::server::admin
