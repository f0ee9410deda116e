#pragma once

// Blocking with a deadline, in a way that another thread can cut short.

#include <chrono>
#include <exception>
#include <functional>
#include <optional>
#include <stdexcept>
#include <thread>

#include "system/descriptor.hpp"

namespace weir::net {

using detail::Descriptor;
using Steady = std::chrono::steady_clock;
using Instant = Steady::time_point;

/// For connecting while no caller waits.
inline constexpr std::chrono::seconds connect_timeout{5};

/// A connection cannot be made, or is of no more use. The message is a cause, without the address.
class Broken : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// The server answers, but somebody has to change its settings or ours.
class Rejected : public Broken {
 public:
  using Broken::Broken;
};

class TimedOut : public Broken {
 public:
  using Broken::Broken;
};

class Interrupted : public std::exception {};

[[noreturn]] void throw_system_error(int code);

/// Stays rung until it is cleared.
class Bell {
 public:
  Bell();

  void ring() const;
  void clear() const;
  /// False if `until` came first.
  [[nodiscard]] bool wait(Instant until) const;
  [[nodiscard]] int descriptor() const { return event_.get(); }

 private:
  Descriptor event_;
};

struct Woken {
  bool ready = false;
  bool rung = false;
};

/// Waits for poll()'s `events`, for `bell` if there is one, or until `until`.
Woken wait_for(int descriptor, short events, const Bell* bell, Instant until);

struct Patience {
  Instant deadline = Steady::now() + connect_timeout;
  const Bell* interrupt = nullptr;
  /// Of the peer, at each step. What a network lost is sent again late or never, so a new try is then quicker.
  std::optional<Steady::duration> longest_silence{};

  /// Throws TimedOut or Interrupted.
  void await(int descriptor, short events) const;
};

/// A thread that none of the program's signals are delivered to.
std::thread start_thread(const char* name, std::function<void()> work);

}  // namespace weir::net
