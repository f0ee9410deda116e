#pragma once

#include <initializer_list>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "net/tls.hpp"
#include "redis/client/reply.hpp"
#include "redis/client/transport.hpp"
#include "redis/client/url.hpp"

namespace weir::redis::transport {

using Words = std::initializer_list<std::string_view>;

/// Commands out and replies in, for one thread at a time. Throws Broken, after which it is of no use.
class Connection {
 public:
  Connection(Address address, const Patience& patience);
  void start_tls(const TlsContext& context, std::vector<std::string> names, const Patience& patience);

  [[nodiscard]] const Address& address() const { return address_; }

  /// Adds a command to what transmit() will write.
  void put(Words words, std::span<const std::string_view> more = {}, std::span<const std::string_view> last = {});
  /// Writes what the socket will take now.
  void transmit();
  /// Reads some of what has arrived. False if nothing had.
  bool receive();
  /// The next reply, if all of it has been received.
  std::optional<Reply> next();
  /// Until receive() or transmit() can do something.
  Woken wait(Instant until, const Bell* bell) const;

  /// Blocking forms, which may also throw Interrupted. After TimedOut the reply can still be awaited.
  Reply await_reply(const Patience& patience);
  Reply ask(Words words, const Patience& patience);

  /// Makes closing discard unsent bytes, which the kernel might otherwise deliver minutes later.
  void discard_unsent() const;

 private:
  [[noreturn]] void throw_closed() const;
  [[nodiscard]] short events() const;
  void exchange(const Patience& patience);

  Address address_;
  Descriptor socket_;
  std::optional<TlsSession> tls_;
  ReplyReader reader_;
  std::string unencrypted_;
  std::string wire_;
  std::size_t written_ = 0;  ///< of `wire_`
  std::vector<char> arrived_;
  bool answered_ = false;
};

}  // namespace weir::redis::transport
