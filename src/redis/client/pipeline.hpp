#pragma once

#include <deque>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "redis/client/client.hpp"
#include "redis/client/connection.hpp"
#include "redis/client/journal.hpp"

namespace weir::redis::transport {

/// A parcel on its way.
struct Item {
  Parcel* parcel;
  Instant deadline;
  Instant not_before{};
  std::uint32_t tries = 0;
  std::uint32_t place = 0;  ///< in line, while a pipeline sorts
  bool alone = false;       ///< in a call of its own, since its slot is moving
  bool asking = false;      ///< at the node that its slot is moving to
};

/// An item that belongs on another lane: the one at `address`, or else its tag's.
struct Detour {
  Item item;
  std::optional<Address> address;
};

/// What has left a pipeline, to be acted on with no lock held.
struct Departures {
  std::vector<std::pair<Parcel*, Fate>> settled;
  std::vector<Detour> detours;
  bool doubt = false;  ///< the primaries may have changed

  [[nodiscard]] bool empty() const { return settled.empty() && detours.empty() && !doubt; }
};

/// What all of a client's pipelines share.
struct Workload {
  Workload(Packer& its_packer, const RedisOptions& options);

  /// How long to wait before trying something again.
  [[nodiscard]] Steady::duration pause() const;

  Packer& packer;
  const std::string digest;
  const Steady::duration timeout;
  Journal journal;
};

/// The items that one primary is to run, and the calls in flight to it. For one thread at a time.
///
/// Items that do not fit the window wait in a backlog, and their timeout starts again when they leave it. So a
/// burst is not taken for an outage, while a Redis that stops answering is still found out within the timeout.
class Pipeline {
 public:
  /// How many items a primary is given at once. They take it 5 to 50 ms.
  static constexpr std::size_t window = 2000;

  explicit Pipeline(Workload& workload) : workload_(workload) {}

  void attach(std::unique_ptr<Connection> connection);
  /// Sends no more on this connection, and closes it once its calls are answered.
  void retire();
  /// Closes the connection. Returns how many calls had no answer.
  std::size_t detach();
  /// Empties `items`.
  void add(std::vector<Item>& items);

  // These need a connection, and throw Broken.

  /// Writes the items that are due, unless they had better wait for the calls in flight.
  void send();
  /// Until there is something to collect or send, or `bell` rings.
  Woken wait(const Bell* bell) const;
  /// For replies alone.
  Woken wait_for_replies(const Bell& bell, Instant until) const;
  /// Reads the replies that have come. Throws TimedOut if Redis is too slow.
  void collect();

  /// Makes unsent items `not_run` if their deadline is no later than `now`.
  void expire_unsent(Instant now);
  void refuse_unsent() { drop_unsent(Instant::max()); }
  /// Makes detours of the unsent items that `stray` picks.
  void evict(const std::function<bool(const Item&)>& stray);

  [[nodiscard]] bool connected() const { return connection_ != nullptr; }
  [[nodiscard]] bool retiring() const { return retiring_; }
  [[nodiscard]] bool in_flight() const { return !flights_.empty(); }
  [[nodiscard]] bool idle() const { return flights_.empty() && unsent_.empty() && backlog_.empty(); }
  /// Whether replies are so near that new items should gather until they come.
  [[nodiscard]] bool gathering() const { return !flights_.empty() && Steady::now() < gather_until_; }
  [[nodiscard]] Instant first_unsent_deadline() const;

  Departures departures;

 private:
  struct Flight {
    std::unique_ptr<Call> call;  ///< null once its items have given up
    std::vector<Item> items;
    Instant deadline;
    Instant sent{};
    bool asking = false;  ///< the reply to ASKING is still to come
  };

  [[nodiscard]] bool held_back() const { return !flights_.empty() && (retiring_ || returned_ > 0); }
  [[nodiscard]] Instant first_flight_deadline() const;
  [[nodiscard]] Instant next_event() const;
  [[nodiscard]] std::size_t in_window() const;
  void take_from_backlog();
  void end_backlog();
  void check_unused_connection();
  std::span<const Item> line_up(Instant now);
  void put_calls(std::span<const Item> items);
  void put_call(std::unique_ptr<Call> call, std::span<const Item> items);
  void expire_flights(Instant now);
  std::size_t drop_unsent(Instant up_to_deadline);

  // In pipeline_replies.cpp.
  void take(const Reply& reply);
  void take_result(Flight& flight, const Reply& reply);
  void take_error(Flight& flight, const Reply& reply);
  void redirect(Flight& flight, const Reply& reply);
  void split_or_delay(Flight& flight);
  void send_again(Flight& flight);
  bool allow_retry(Item& item, bool after_pause);
  void fail(Flight& flight, Fate fate, std::string_view kind, const std::string& what);
  void settle(Flight& flight, Fate fate);

  Workload& workload_;
  std::unique_ptr<Connection> connection_;
  std::deque<Item> backlog_;  ///< empty unless there is a connection that takes more calls
  std::vector<Item> unsent_;
  std::size_t returned_ = 0;  ///< how many at the front of `unsent_` came back from calls
  std::deque<Flight> flights_;
  std::vector<Parcel*> parcels_;
  Instant gather_until_{};
  bool script_sent_ = false;
  bool retiring_ = false;
};

}  // namespace weir::redis::transport
