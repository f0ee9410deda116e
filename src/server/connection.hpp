#pragma once

#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "server/network.hpp"
#include "server/session.hpp"
#include "server/tls.hpp"

namespace weir::server {

using Socket = boost::asio::basic_stream_socket<boost::asio::ip::tcp, boost::asio::io_context::executor_type>;

/// Moves bytes between a socket and a session, on one thread: one read and one write for as many requests as came.
class Connection final : public Link, public std::enable_shared_from_this<Connection> {
 public:
  using Instant = std::chrono::steady_clock::time_point;

  /// `seat` is held until it closes. Unless `admitted`, the client is only told that there are too many.
  Connection(Socket socket, const ListenerSpec& listener, Scheduler& scheduler, std::shared_ptr<void> seat,
             bool admitted);

  void start();
  /// Enforces the timeouts. It is called several times a second, so that requests need no timer of their own.
  void tick(Instant now);
  void shut_down();
  void close();
  [[nodiscard]] bool closed() const { return session_ == nullptr; }

  std::string& output() override { return output_; }
  Scheduler& scheduler() override { return *scheduler_; }
  void resume() override;
  bool client_gone() override;

 private:
  using ErrorCode = boost::system::error_code;
  using State = Session::State;

  /// Does all that can be done now. `drained` says that a read has just emptied the socket.
  void advance(bool drained = false);
  /// True if it stopped only because there is enough to send.
  bool serve();
  void flush();
  void write_rest(std::size_t written);
  void read(bool drained);
  void on_read(const ErrorCode& error, std::size_t size);
  void look_for_end();
  void interrupt(Session::Interruption cause);
  [[nodiscard]] Duration patience() const;

  Socket socket_;
  const Timeouts* timeouts_;
  Scheduler* scheduler_;
  std::shared_ptr<void> seat_;
  std::optional<TlsChannel> tls_;
  std::unique_ptr<Session> session_;

  std::vector<char> read_buffer_;
  std::string input_;
  std::size_t consumed_ = 0;  ///< of input_
  std::string output_;
  std::string blocked_;  ///< what the socket had no room for

  Instant last_progress_;
  std::uint64_t reads_ = 0;
  bool admitted_;
  bool reading_ = false;
  bool input_ended_ = false;
  bool output_ended_ = false;
  bool served_ = false;
  // Since the last tick:
  bool progressed_ = true;
  bool has_read_ = false;
};

}  // namespace weir::server
