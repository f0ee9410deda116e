#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>

#include "server/allowance.hpp"
#include "server/network.hpp"
#include "server/poller.hpp"
#include "server/session.hpp"
#include "server/tls.hpp"
#include "system/descriptor.hpp"

namespace weir::server {

using detail::Descriptor;

/// A client that has just been accepted.
struct Arrival {
  Descriptor socket;
  const ListenerSpec* listener;
  std::shared_ptr<void> seat;  ///< held until the connection closes
  bool admitted;               ///< if not, it is only told that there are too many
};

/// Moves bytes between a socket and a session, on one thread: one read and one write for as many requests as came.
class Connection final : public Link, public Poller::Watcher, public std::enable_shared_from_this<Connection> {
 public:
  using Instant = Poller::Instant;

  Connection(Arrival arrival, Poller& poller, Scheduler& scheduler);

  /// Enforces the timeouts. It is called several times a second, so that requests need no timer of their own.
  void tick(Instant now);
  /// Closes once the session has finished, and at the latest after the listener's time to drain.
  void shut_down(Instant now);
  void close();
  [[nodiscard]] bool closed() const { return session_ == nullptr; }

  std::string& output() override { return output_; }
  Scheduler& scheduler() override { return *scheduler_; }
  void resume() override;
  [[nodiscard]] std::string peer() const override { return peer_ip(client_.socket.get()); }
  Poller* poller() override { return poller_; }
  [[nodiscard]] bool encrypted() const override { return client_.listener->tls != nullptr; }
  [[nodiscard]] bool backed_up() const override { return !blocked_.empty(); }
  void relay(std::string_view bytes) override;
  void proceed() override;
  void end_abruptly() override { abrupt_ = true; }
  void fail() override;

  void read(std::uint32_t events) override;
  void work() override;
  void write() override;

 private:
  using State = Session::State;

  void catch_up();
  /// Asks the kernel whether the client has closed its side.
  [[nodiscard]] bool client_gone() const;
  /// In poll()'s terms.
  [[nodiscard]] int pending_events(short wanted) const;
  /// Whether the client has stopped sending, and no answer is worth staying for.
  [[nodiscard]] bool conversation_over() const { return input_ended_ && !session_->awaits_store(); }
  /// Closes, once it is known whether the last answers arrived, if the session minds.
  void part();
  [[nodiscard]] bool parting() const { return input_ended_ && output_ended_; }
  void confirm_delivery();
  void end_output();
  void reset();
  void drop_unread();
  /// Frees the buffers that are empty, if they have grown.
  void trim();
  /// True if the socket may hold more.
  bool receive(bool client_left);
  /// Does all that can be done now. `unread` asks to be told again of input that is already there.
  void advance(bool unread = false);
  /// True if it stopped only because there is enough to send.
  bool serve();
  void flush();
  /// Removes from `bytes` what the socket took.
  void send(std::string& bytes);
  void interrupt(Session::Interruption cause);
  [[nodiscard]] Duration patience() const;

  Arrival client_;
  Poller* poller_;
  Scheduler* scheduler_;
  std::optional<TlsChannel> tls_;
  std::unique_ptr<Session> session_;

  std::string input_;
  std::size_t consumed_ = 0;  ///< of input_
  std::string output_;
  std::string blocked_;  ///< what the socket had no room for
  Allowance held_{Allowance::Pool::backlog};

  std::uint32_t watched_;
  bool input_ended_ = false;
  bool output_ended_ = false;
  bool unread_ = false;  ///< the last read may have left something in the socket
  bool resuming_ = false;
  bool served_ = false;
  bool progressed_ = true;  ///< since the last tick
  bool abrupt_ = false;
  Instant last_progress_;
  std::optional<Instant> deadline_;  ///< once the server is stopping
};

}  // namespace weir::server
