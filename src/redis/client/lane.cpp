#include "redis/client/lane.hpp"

#include "redis/client/router.hpp"

namespace weir::redis::transport {
namespace {

/// For a caller that has the lane to itself. A timer due before the kernel's next tick would add 4 µs to each call.
constexpr std::chrono::milliseconds longest_drive{10};

}  // namespace

Lane::Lane(Router& router, const Dialer& dialer, Workload& workload)
    : router_(router),
      dialer_(dialer),
      workload_(workload),
      pipeline_(workload),
      thread_(start_thread("weir-redis", [this] { run(); })) {}

Lane::~Lane() { stop(); }

std::optional<std::string> Lane::open(const Address& address) {
  std::optional<std::string> failure;
  try {
    const Patience patience;
    std::unique_ptr<Connection> connection = dialer_.dial(address, patience);
    check_scripting(*connection, patience);
    pipeline_.attach(std::move(connection));
  } catch (const Broken& error) {
    failure = error.what();
  }
  std::unique_lock lock(mutex_);
  aim_ = address_ = address;
  if (failure) {
    away_ = true;
    recovery_.cause = *failure;
    summon(lock);
  }
  return failure;
}

void Lane::aim(std::optional<Address> address) {
  std::unique_lock lock(mutex_);
  aim_ = std::move(address);
  aim_changed_ = true;
  interrupt_.ring();
  summon(lock);
}

void Lane::stop() {
  std::unique_lock lock(mutex_);
  if (std::exchange(stopping_, true)) return;
  interrupt_.ring();
  summon(lock);
  thread_.join();
}

bool Lane::push(const Item& item) {
  std::unique_lock lock(mutex_);
  if (away_ || stopping_) return false;
  queue_.push_back(item);
  if (queue_.size() == Pipeline::window) summon(lock);  // a large Batch would otherwise outlast its first items
  return true;
}

void Lane::flush(bool may_block) {
  std::unique_lock lock(mutex_);
  if (queue_.empty()) return;
  if (may_block && driver_ == Driver::none && pipeline_.connected()) {
    driver_ = Driver::caller;
    pipeline_.add(queue_);
    const bool alone = caller_alone_;
    lock.unlock();
    drive_briefly(alone);
    lock.lock();
    caller_alone_ = queue_.empty();
    driver_ = Driver::none;
    if (queue_.empty() && pipeline_.idle() && pipeline_.connected() && !aim_changed_ && !stopping_) return;
  }
  summon(lock);
}

/// Has the lane's own thread look at what has changed, and unlocks. A caller that drives does so when it is done.
void Lane::summon(std::unique_lock<std::mutex>& lock) {
  if (driver_ == Driver::none) driver_ = Driver::own_thread;
  const bool wake = driver_ == Driver::own_thread && std::exchange(wants_waking_, false);
  const bool nudge = driver_ == Driver::caller && std::exchange(caller_alone_, false);
  lock.unlock();
  if (wake) work_.ring();
  if (nudge) company_.ring();
}

/// One round, and only while it is quick, so that a caller is never kept long at others' work.
void Lane::drive_briefly(bool alone) {
  try {
    pipeline_.send();
    const Instant limit = Steady::now() + longest_drive;
    while (alone && pipeline_.in_flight()) {
      const Woken woken = pipeline_.wait_for_replies(company_, limit);
      if (woken.rung) company_.clear();
      pipeline_.collect();
      alone = woken.ready && !woken.rung && pipeline_.departures.empty();
    }
    while (pipeline_.gathering()) {
      pipeline_.wait(nullptr);
      pipeline_.collect();
    }
  } catch (const Broken& error) {
    lose_connection(error);
  }
  router_.deliver(pipeline_.departures);
}

void Lane::run() {
  while (await_turn()) {
    if (pipeline_.connected()) {
      exchange();
    } else if (!address_) {
      pipeline_.evict([](const Item&) { return true; });
    } else if (away_) {
      probe();
    } else {
      reconnect();
    }
    finish_turn();
  }
  pipeline_.detach();
  refuse_items();
  router_.deliver(pipeline_.departures);
}

/// Sleeps until this thread is the driver, and takes over what has come meanwhile. False once it must stop.
bool Lane::await_turn() {
  std::unique_lock lock(mutex_);
  while (driver_ != Driver::own_thread) {
    wants_waking_ = true;
    lock.unlock();
    if (work_.wait(Instant::max())) work_.clear();
    lock.lock();
  }
  wants_waking_ = false;
  if (stopping_) return false;
  pipeline_.add(queue_);
  if (std::exchange(aim_changed_, false)) {
    interrupt_.clear();
    turn_to(aim_);
  }
  return true;
}

void Lane::exchange() {
  try {
    pipeline_.send();
    if (pipeline_.idle()) return;
    if (pipeline_.departures.empty() && (pipeline_.gathering() || ask_to_be_woken())) {
      if (pipeline_.wait(&work_).rung) work_.clear();
    }
    pipeline_.collect();
  } catch (const Broken& error) {
    lose_connection(error);
  }
}

/// False if there is something to wake up for already.
bool Lane::ask_to_be_woken() {
  const std::lock_guard lock(mutex_);
  wants_waking_ = queue_.empty() && !aim_changed_ && !stopping_;
  return wants_waking_;
}

/// Lets go of the pipeline before telling callers, so that one who comes straight back can drive.
void Lane::finish_turn() {
  std::swap(delivering_, pipeline_.departures);
  if (pipeline_.idle() && (pipeline_.connected() || !address_)) {
    const std::lock_guard lock(mutex_);
    if (queue_.empty() && !aim_changed_ && !stopping_) driver_ = Driver::none;
  }
  router_.deliver(delivering_);
}

}  // namespace weir::redis::transport
