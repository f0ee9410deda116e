#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "net/socket.hpp"
#include "net/tls.hpp"
#include "server/gateway/channel.hpp"
#include "server/poller.hpp"

namespace weir::server::gateway {

/// What it takes to connect to an upstream, and cannot be found out without blocking.
struct Directions {
  std::vector<net::Endpoint> endpoints;
  std::optional<net::TlsContext> tls;
  std::string host;
};

class SocketChannel;

/// One thread's idle channels to one upstream.
class IdleChannels {
 public:
  /// `places` is how many more the thread may keep, to all its upstreams.
  explicit IdleChannels(std::size_t& places) : places_(&places) {}

  [[nodiscard]] bool full() const { return *places_ == 0; }
  void add(SocketChannel& channel) {
    channels_.push_back(&channel);
    --*places_;
  }
  void remove(SocketChannel& channel) { *places_ += std::erase(channels_, &channel); }
  /// The freshest, or null.
  SocketChannel* take() {
    if (channels_.empty()) return nullptr;
    SocketChannel* const channel = channels_.back();
    channels_.pop_back();
    ++*places_;
    return channel;
  }

 private:
  std::size_t* places_;
  std::vector<SocketChannel*> channels_;
};

/// A channel over TCP, with TLS or not. Once closed it lasts until its owner's next sweep, as a watcher must.
class SocketChannel final : public Channel, public Poller::Watcher {
 public:
  using Instant = Poller::Instant;

  /// It is in `idle` whenever it is open and not on loan.
  SocketChannel(Poller& poller, IdleChannels& idle, User& user);

  void lend_to(User& user);
  void dial(std::shared_ptr<const Directions> directions);
  /// It is `starved` if the cause is known to be the gateway's own.
  void give_up(std::string_view cause, bool starved = false);
  /// Called a few times a second.
  void tick(Instant now);
  [[nodiscard]] bool closed() const { return stage_ == Stage::closed; }

  [[nodiscard]] bool is_open() const override { return stage_ == Stage::open; }
  void send(std::string_view bytes) override;
  [[nodiscard]] bool backed_up() const override { return !unsent_.empty(); }
  void read_on() override;
  [[nodiscard]] bool was_stale() const override;
  void release(bool reusable) override;

  void read(std::uint32_t events) override;
  void work() override;
  void write() override;
  void fail() override;

 private:
  enum class Stage : std::uint8_t { unguided, dialing, shaking_hands, open, closed };

  /// `cause` is why the last endpoint failed.
  void dial_next(std::string cause);
  void finish_dialing();
  [[nodiscard]] bool may_receive() const;
  void receive();
  void decrypt(std::string_view received);
  void deliver(std::string_view bytes);
  /// Returns how many bytes are done with.
  std::size_t transmit(std::string_view bytes);
  void flush();
  void end(Ending ending, std::string_view cause);
  void close();

  Poller* poller_;
  IdleChannels* idle_;
  User* user_;
  Link* served_link_ = nullptr;  ///< it has yet to proceed
  Stage stage_ = Stage::unguided;

  std::shared_ptr<const Directions> directions_;
  std::size_t endpoints_tried_ = 0;
  std::optional<Descriptor> socket_;
  std::optional<net::TlsSession> tls_;
  std::string unsent_;

  bool writable_ = false;
  bool unread_ = false;  ///< the socket may hold input, or its end
  bool hung_up_ = false;
  bool deaf_ = false;  ///< a send has failed
  bool reset_ = false;
  bool reused_ = false;
  std::size_t sent_on_loan_ = 0;

  Instant born_ = std::chrono::steady_clock::now();
  bool too_old_ = false;
  std::optional<Instant> since_;  ///< the first tick of this wait
};

}  // namespace weir::server::gateway
