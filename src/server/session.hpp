#pragma once

// Where a protocol meets a connection. A session sees bytes and nothing of sockets or TLS.

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "weir/wait.hpp"

namespace weir::server {

class Poller;

struct Timeouts {
  Duration client = std::chrono::seconds{10};  ///< to send one request, or to read any of an answer
  Duration idle = std::chrono::minutes{2};     ///< between requests
  Duration drain = std::chrono::seconds{1};    ///< to finish, once the server is stopping
};

/// A session's connection. Everything happens on that connection's thread.
class Link {
 public:
  /// Answers are appended here.
  virtual std::string& output() = 0;
  virtual Scheduler& scheduler() = 0;
  /// Calls Session::catch_up() soon, never inside this call.
  virtual void resume() = 0;
  /// The client's IP address, or nothing if it is not known.
  [[nodiscard]] virtual std::string peer() const { return {}; }

  // For a session that relays to sockets of its own:

  virtual Poller* poller() { return nullptr; }
  [[nodiscard]] virtual bool encrypted() const { return false; }
  /// Appends to the output, but much at once may leave now, to save a copy.
  virtual void relay(std::string_view bytes) { output() += bytes; }
  /// Whether the client has yet to take earlier output. Session::on_room() tells when it has.
  [[nodiscard]] virtual bool backed_up() const { return false; }
  /// resume(), but at once. It may destroy the session, and is not for use within a call from the connection.
  virtual void proceed() { resume(); }
  /// Has a finished session's connection reset, so that the client cannot take the output for complete.
  virtual void end_abruptly() {}
  /// Resets the connection at once. Like proceed(), it destroys the session.
  virtual void fail() {}

 protected:
  ~Link() = default;
};

/// One client's conversation. It is destroyed as soon as the client goes.
class Session {
 public:
  enum class State : std::uint8_t {
    idle,
    receiving,    ///< part of a request has come
    relaying,     ///< input is being passed on, and the session has its own timeouts
    overlapping,  ///< answers are on their way from the store, and more requests may join them
    asking,       ///< the same, but later requests stay unread
    waiting,      ///< the next answer is in a queue or a delay, which a client that closes its side leaves
    finished      ///< the connection closes once the output is sent
  };
  enum class Interruption : std::uint8_t { slow_client, too_many_connections, shutdown };

  virtual ~Session() = default;

  /// Handles at most one request. Returns how many bytes it took; the rest are offered again.
  virtual std::size_t consume(std::string_view input) = 0;
  /// Writes the answers that have become ready.
  virtual void catch_up() = 0;
  /// Tells the client why and finishes, once the store has given the answers that are on their way.
  virtual void interrupt(Interruption cause) = 0;
  /// Whether it has something to tell an idle client at shutdown.
  [[nodiscard]] virtual bool says_goodbye() const { return false; }
  /// The output so far may reach the client.
  virtual void on_sent() {}
  /// Whether it would give something back if it were destroyed before on_sent().
  [[nodiscard]] virtual bool minds_delivery() const { return false; }
  /// Whether its client may stay silent between requests for as long as it likes.
  [[nodiscard]] virtual bool may_idle() const { return false; }
  /// How long its client may leave output unread, if not the listener's time.
  [[nodiscard]] virtual std::optional<Duration> patience_with_reader() const { return std::nullopt; }
  /// It has been offered all the input that there is for now.
  virtual void pass_on() {}
  /// The link is no longer backed up.
  virtual void on_room() {}
  /// Called several times a second.
  virtual void tick(std::chrono::steady_clock::time_point /*now*/) {}

  [[nodiscard]] State state() const { return state_; }
  [[nodiscard]] bool takes_input() const { return state_ < State::asking; }
  [[nodiscard]] bool awaits_store() const { return state_ == State::overlapping || state_ == State::asking; }

 protected:
  void enter(State state) { state_ = state; }

 private:
  State state_ = State::idle;
};

using SessionFactory = std::function<std::unique_ptr<Session>(Link&)>;

}  // namespace weir::server
