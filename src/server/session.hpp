#pragma once

// Where a protocol meets a connection. A session sees bytes and nothing of sockets or TLS.

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <string_view>

#include "weir/wait.hpp"

namespace weir::server {

struct Timeouts {
  Duration client = std::chrono::seconds{10};  ///< to send one request, or to read any of an answer
  Duration idle = std::chrono::minutes{2};     ///< between requests
};

/// A session's connection. Everything happens on that connection's thread.
class Link {
 public:
  /// Answers are appended here.
  virtual std::string& output() = 0;
  virtual Scheduler& scheduler() = 0;
  /// Says that the session has stopped waiting.
  virtual void resume() = 0;
  /// Asks the kernel whether the client has closed its side.
  [[nodiscard]] virtual bool client_gone() = 0;

 protected:
  ~Link() = default;
};

/// One client's conversation. It is destroyed as soon as the client goes.
class Session {
 public:
  enum class State : std::uint8_t {
    idle,
    receiving,  ///< part of a request has come
    waiting,    ///< an answer is owed, and later requests stay unread until Link::resume()
    finished    ///< the connection closes once the output is sent
  };
  enum class Interruption : std::uint8_t { slow_client, too_many_connections, shutdown };

  virtual ~Session() = default;

  /// Handles at most one request. Returns how many bytes it took; the rest are offered again.
  virtual std::size_t consume(std::string_view input) = 0;
  /// Tells the client why, and finishes.
  virtual void interrupt(Interruption cause) = 0;
  /// The output so far may reach the client.
  virtual void on_sent() {}

  [[nodiscard]] State state() const { return state_; }

 protected:
  void enter(State state) { state_ = state; }

 private:
  State state_ = State::idle;
};

using SessionFactory = std::function<std::unique_ptr<Session>(Link&)>;

}  // namespace weir::server
