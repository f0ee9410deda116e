#include "server/admin/threads.hpp"

#include <chrono>
#include <utility>

namespace weir::server::admin {
namespace {

constexpr std::size_t most_tasks = 64;

}  // namespace

TaskThread::TaskThread() : thread_([this](const std::stop_token& stop) { run(stop); }) {}

bool TaskThread::post(Task task) {
  const std::lock_guard lock(mutex_);
  if (tasks_.size() == most_tasks) return false;
  tasks_.push_back(std::move(task));
  posted_.notify_one();
  return true;
}

void TaskThread::run(const std::stop_token& stop) {
  std::unique_lock lock(mutex_);
  while (posted_.wait(lock, stop, [this] { return !tasks_.empty(); }) && !stop.stop_requested()) {
    const Task task = std::move(tasks_.front());
    tasks_.pop_front();
    lock.unlock();
    task(stop);
    lock.lock();
  }
}

std::jthread every_second(std::function<void(std::int64_t, const std::stop_token&)> tick) {
  return std::jthread([tick = std::move(tick)](const std::stop_token& stop) {
    using std::chrono::seconds;
    const auto start = std::chrono::steady_clock::now();
    const auto elapsed = [&] { return std::chrono::floor<seconds>(std::chrono::steady_clock::now() - start); };
    std::mutex mutex;
    std::unique_lock lock(mutex);
    std::condition_variable_any alarm;
    do {
      tick(elapsed().count(), stop);
    } while (!alarm.wait_until(lock, stop, start + elapsed() + seconds{1}, [&] { return stop.stop_requested(); }));
  });
}

}  // namespace weir::server::admin
