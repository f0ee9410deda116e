#pragma once

#include <chrono>
#include <cstdint>
#include <span>
#include <vector>

#include "server/shortage.hpp"
#include "system/descriptor.hpp"

namespace weir::server {

using detail::Descriptor;

/// Tells one thread's connections when their sockets are ready. The thread's event loop watches it as one
/// descriptor.
///
/// Asio's own sockets spend a third system call on each request, on a read that finds nothing or on epoll_ctl, and
/// cannot report that a client has left while its input stays unread. Here neither costs anything.
class Poller {
 public:
  using Instant = std::chrono::steady_clock::time_point;

  class Watcher {
   public:
    // Each step is taken for every ready watcher before the next, which keeps its code and data in the cache.
    // No watcher may be destroyed meanwhile.

    /// `events` are epoll's, and edge-triggered.
    virtual void read(std::uint32_t events) = 0;
    virtual void work() = 0;
    virtual void write() = 0;
    /// A step has thrown, so what it had begun cannot be finished.
    virtual void fail() = 0;

    /// Keeps the failure of `step` from all but this watcher.
    template <class Step>
    void guard(Step step) {
      try {
        step();
      } catch (const std::exception& error) {
        fail();  // first, since it frees memory
        log_failure("a connection", error);
      }
    }

   protected:
    ~Watcher() = default;

   private:
    friend class Poller;
    Instant counted_in_;  ///< the start of the last window that it was ready in
  };

  /// Throws std::system_error, as do add() and change().
  Poller();

  [[nodiscard]] int descriptor() const { return epoll_.get(); }
  /// Closing the socket ends the watch.
  void add(int socket, std::uint32_t events, Watcher& watcher);
  /// Events that already hold are reported again.
  void change(int socket, std::uint32_t events, Watcher& watcher);
  /// Calls the watchers that are ready. It does not wait for one, but amid a crowd it pauses to let more gather.
  void dispatch();

  /// For a watcher to read into, so that an idle connection needs no buffer of its own.
  [[nodiscard]] std::span<char> read_buffer() { return read_buffer_; }

 private:
  void control(int operation, int socket, std::uint32_t events, Watcher& watcher);
  /// Whether many watchers were ready in the window that has just ended.
  bool crowded();

  Descriptor epoll_;
  std::vector<char> read_buffer_;
  Instant window_;
  int ready_in_window_ = 0;
  bool crowded_ = false;
};

}  // namespace weir::server
