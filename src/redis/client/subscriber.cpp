#include "redis/client/subscriber.hpp"

#include <algorithm>

namespace weir::redis::transport {
namespace {

constexpr std::chrono::seconds check_period{1};
constexpr std::chrono::milliseconds first_retry_pause{50};
constexpr std::chrono::milliseconds longest_retry_pause{500};
constexpr std::chrono::seconds pause_while_forbidden{30};

}  // namespace

Subscriber::Subscriber(const Dialer& dialer, const Router& router, Journal& journal, std::string channel,
                       std::function<void(std::string_view)> heard)
    : dialer_(dialer),
      router_(router),
      journal_(journal),
      channel_(std::move(channel)),
      heard_(std::move(heard)),
      thread_(start_thread("weir-listener", [this] { run(); })) {}

Subscriber::~Subscriber() {
  stop_.ring();
  thread_.join();
}

void Subscriber::run() {
  std::chrono::milliseconds pause = first_retry_pause;
  for (std::size_t attempt = 0;; ++attempt) {
    const std::vector<Address> primaries = router_.primaries();
    const Instant start = Steady::now();
    try {
      stay_subscribed(primaries[attempt % primaries.size()]);
    } catch (const Interrupted&) {
      return;
    } catch (const Broken&) {  // NOLINT(bugprone-empty-catch): outages are for the lanes to log
    }
    pause =
        Steady::now() - start > longest_retry_pause ? first_retry_pause : std::min(2 * pause, longest_retry_pause);
    if (stop_.wait(Steady::now() + (forbidden_ ? pause_while_forbidden : pause))) return;
  }
}

/// Returns once `address` is no longer a primary. Subscribing again serves as a ping, and needs no other
/// permission.
void Subscriber::stay_subscribed(const Address& address) {
  const std::unique_ptr<Connection> connection =
      dialer_.dial(address, {.interrupt = &stop_, .longest_silence = check_period});
  while (std::ranges::count(router_.primaries(), address) > 0) {
    connection->put({"SUBSCRIBE", channel_});
    connection->transmit();
    confirmed_ = false;
    const Instant next_check = Steady::now() + check_period;
    for (bool due = false; !due;) {
      if (connection->wait(next_check, &stop_).rung) throw Interrupted();
      due = Steady::now() >= next_check;
      connection->receive();
      while (const std::optional<Reply> reply = connection->next()) take(*reply);
    }
    const Patience patience{Steady::now() + check_period, &stop_};
    while (!confirmed_) take(connection->await_reply(patience));
  }
}

void Subscriber::take(const Reply& reply) {
  if (reply.code() == "NOPERM" && !std::exchange(forbidden_, true)) {
    journal_.warn(
        "Redis will not let this user subscribe, so news from other nodes comes late; its ACL needs "
        "+subscribe +publish &" +
        channel_);
  }
  if (reply.is_error()) throw Broken(reply.printable());
  if (reply[0].text() == "subscribe") {
    confirmed_ = true;
    forbidden_ = false;
  }
  try {
    if (reply[0].text() == "message") heard_(reply[2].text());
  } catch (const std::exception& error) {
    journal_.warn_rarely("heard", std::string("cannot act on a message from Redis: ") + error.what());
  }
}

}  // namespace weir::redis::transport
