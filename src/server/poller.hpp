#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "server/descriptor.hpp"

namespace weir::server {

/// Tells one thread's connections when their sockets are ready. The thread's event loop watches it as one descriptor.
///
/// Asio's own sockets spend a third system call on each request, on a read that finds nothing or on epoll_ctl, and
/// cannot report that a client has left while its input stays unread. Here neither costs anything.
class Poller {
 public:
  class Watcher {
   public:
    /// `events` are epoll's, and edge-triggered. No watcher may be destroyed during this call.
    virtual void on_ready(std::uint32_t events) = 0;

   protected:
    ~Watcher() = default;
  };

  /// Throws std::system_error, as do add() and change().
  Poller();

  [[nodiscard]] int descriptor() const { return epoll_.get(); }
  /// Closing the socket ends the watch.
  void add(int socket, std::uint32_t events, Watcher& watcher);
  /// Events that already hold are reported again.
  void change(int socket, std::uint32_t events, Watcher& watcher);
  /// Calls the watchers that are ready, without blocking.
  void dispatch();

  /// For a watcher to read into, so that an idle connection needs no buffer of its own.
  [[nodiscard]] std::span<char> read_buffer() { return read_buffer_; }

 private:
  void control(int operation, int socket, std::uint32_t events, Watcher& watcher);

  Descriptor epoll_;
  std::vector<char> read_buffer_;
};

}  // namespace weir::server
