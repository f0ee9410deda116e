#pragma once

// Where the gateway meets its upstreams. Above this are bytes, and nothing of sockets, names or TLS.

#include <cstdint>
#include <functional>
#include <memory>
#include <string_view>

#include "routes/forwarding.hpp"
#include "server/session.hpp"

namespace weir::server::gateway {

/// A connection to an upstream, on loan. Its user is never called from within the user's own call.
class Channel {
 public:
  /// A `starved` one could not open for lack of a descriptor or a thread, which says nothing of the upstream.
  enum class Ending : std::uint8_t { closed, broken, starved };

  class User {
   public:
    /// The client's. The channel reads only while it is not backed up, and has it proceed after each call below.
    [[nodiscard]] virtual Link& link() const = 0;
    /// The channel has opened, or is no longer backed up.
    virtual void on_writable() = 0;
    virtual void on_bytes(std::string_view bytes) = 0;
    /// The user must release the channel.
    virtual void on_end(Ending ending, std::string_view cause) = 0;

   protected:
    ~User() = default;
  };

  [[nodiscard]] virtual bool is_open() const = 0;
  /// For an open channel. It takes all. What an upstream no longer reads is dropped, since it may have answered.
  virtual void send(std::string_view bytes) = 0;
  [[nodiscard]] virtual bool backed_up() const = 0;
  /// For when the link is no longer backed up.
  virtual void read_on() = 0;
  /// Whether it had been used before, and it is certain that nothing of this loan had reached the upstream when
  /// that last sent anything.
  [[nodiscard]] virtual bool was_stale() const = 0;
  /// Ends the loan. One that is not `reusable` is closed.
  virtual void release(bool reusable) = 0;

 protected:
  ~Channel() = default;
};

/// One thread's channels.
class Channels {
 public:
  virtual ~Channels() = default;
  /// An idle channel, if there is one and `may_reuse`, or else one that has begun to open.
  virtual Channel& lend(const routes::Upstream& upstream, Channel::User& user, bool may_reuse) = 0;
};

/// Gives the channels of the thread that a link is on.
using ChannelSource = std::function<std::shared_ptr<Channels>(Link&)>;

}  // namespace weir::server::gateway
