#pragma once

// What the script can do. Each step is atomic, on keys of one tag. The fields after "Result" are filled in when
// its fate is `done`.

#include <array>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "engine/backend.hpp"
#include "redis/client/client.hpp"
#include "redis/script/reading.hpp"
#include "redis/script/script_rule.hpp"

namespace weir::redis {

struct Step : Parcel {
  enum class Kind : std::uint8_t {
    decide,
    take,
    finish,
    renew,
    read,
    remember,
    reset,
    pause,
    withdraw,
    tell,
    report,
    post
  };
  explicit Step(Kind its_kind) : kind(its_kind) {}

  Kind kind;
  Moment at;  ///< Result: Redis's time
  /// Result: one of its keys is of the wrong type or cannot be read. The step did nothing and has no other result.
  bool spoiled = false;
};

/// One limit's state for one key, which is all in one Redis key.
struct Target {
  const ScriptRule* rule = nullptr;
  std::string key;
};

/// The script's own note of a charge, by which any node can later find it again. Empty if there is none.
using Receipt = std::string;

/// Names a slot's holder.
struct Tenant {
  Ticket ticket;
  bool permit = false;  ///< a reset leaves a permit's slot alone
};

/// A node's place among those that wait for a key lasts this long unless it asks again.
inline constexpr Micros place_life = 2'000'000;

struct Want : Target {
  std::int64_t cost = 1;
  std::int64_t ahead = 0;  ///< see Ask
  Micros life = 0;         ///< of a slot's lease, after any delay; may be `never`
  /// Set for the first waiter in this node's line. If this limit refuses it, the node takes or keeps a place among
  /// those that wait for the key, and is told this text when it may be its turn. Otherwise the node leaves.
  std::string call{};
  bool stays = false;  ///< with `call`: it takes or keeps the place even if this limit passes

  // Result
  Reading reading{};  ///< before this step's own charge
  Receipt receipt{};  ///< if the step passed and asked for receipts
};

/// A ticket's record. It is live until `life` after the grant's delay, and can be renewed until `shortest_life`.
struct Filing {
  std::string key;
  std::string text;  ///< the caller's own
  Micros life = 0;
  Micros shortest_life = 0;
};

/// What a request with an id leaves for a minute once it has passed. Finding one, the step charges nothing.
struct Memo {
  std::string key;
  std::string text;  ///< the caller's own
};

/// Charges every want or none. It does nothing if it reaches Redis after the timeout.
struct Decide : Step {
  Decide() : Step(Kind::decide) {}

  detail::Action action = detail::Action::acquire;
  bool into_debt = true;  ///< if not, a charge takes a bucket no further than empty, and a warm-up by one spacing
  Priority priority = Priority::normal;
  Micros max_delay = 0;  ///< see Ask
  Micros delay = 0;      ///< that the request's other limits impose; leases start after the longest of all
  Tenant tenant{};
  bool receipts = false;
  std::vector<Want> wants;  ///< may be empty, and no two have one key
  std::optional<Filing> filing;
  std::optional<Memo> memo;  ///< a peek only looks for it

  // Result
  bool passed = false;                  ///< for a peek, whether it would; false if recalled
  std::optional<std::string> recalled;  ///< the text of the memo that was found
  Micros recalled_go_at = 0;            ///< when that grant's delay ends
};

/// Takes up to `most` permits of a token bucket or a window, as many as there are, but none if that is under
/// `least`. Like a try, it respects pauses and other nodes' waiters, and does nothing after the timeout.
struct Take : Step {
  Take() : Step(Kind::take) {}

  Target target;
  std::int64_t least = 1;
  std::int64_t most = 1;

  // Result
  std::int64_t taken = 0;
  Reading reading{};  ///< before the charge, and good for a cost of `least`
  Receipt receipt{};
};

/// Frees slots and settles costs, and tells the node that has waited longest for each key that gains room.
struct Finish : Step {
  Finish() : Step(Kind::finish) {}

  struct Slot {
    std::string key;
  };
  struct Difference : Target {
    Receipt receipt{};
    std::int64_t charged = 0;
    std::int64_t real = 0;  ///< more is charged now; less is refunded by the receipt, unless there was a reset
  };

  std::string ticket_key;  ///< if given, nothing happens unless that record is live, and it is deleted
  /// The grant was never given out. A key that nothing has changed since is then just as before it. Any other
  /// is refunded, unless it is a leaky bucket.
  bool undo = false;
  Tenant tenant{};
  std::vector<Slot> slots;
  std::vector<Difference> differences;

  // Result
  bool ok = false;
};

/// Moves leases to `life` from now, if that is later.
struct Renew : Step {
  Renew() : Step(Kind::renew) {}

  struct Slot {
    std::string key;
    Micros life = 0;
  };

  std::string ticket_key;  ///< if given, nothing happens unless that record can be renewed, and it is
  bool insist = false;     ///< a slot that is not held is taken, whatever the limit
  Tenant tenant{};
  std::vector<Slot> slots;

  // Result
  bool ok = false;  ///< with no `ticket_key`, whether every slot is held now
};

/// Fetches a ticket's record.
struct Read : Step {
  Read() : Step(Kind::read) {}

  std::string ticket_key;

  // Result
  std::optional<std::string> text;  ///< nothing unless it is live
  std::vector<Receipt> receipts;    ///< one for each want of the step that filed it
};

/// Replaces the text of a memo that is there, and keeps its times.
struct Remember : Step {
  Remember() : Step(Kind::remember) {}
  Memo memo;
};

/// Forgets use and lifts pauses.
struct Reset : Step {
  Reset() : Step(Kind::reset) {}
  std::vector<Target> targets;
};

struct Pause : Step {
  Pause() : Step(Kind::pause) {}
  std::vector<Target> targets;
  Micros length = 0;
};

/// Gives up this node's place among those that wait for a key.
struct Withdraw : Step {
  Withdraw() : Step(Kind::withdraw) {}
  Target target;
};

/// Publishes on another node's channel.
struct Tell : Step {
  Tell() : Step(Kind::tell) {}
  std::string key;  ///< any of the step's tag; it is not touched
  NodeId node = 0;
  std::string message;
};

/// Puts this node on a roster for `life`, or takes it off if that is 0.
struct Report : Step {
  Report() : Step(Kind::report) {}

  struct Entry {
    std::uint32_t weight = 0;
    double demand = 0;
    std::array<char, 16> node{};  ///< in a result, its id
  };

  std::string key;
  Entry own;
  Micros life = 0;

  // Result
  std::vector<Entry> others;
};

/// Puts a text on a board for `life`, in place of any with its name. With no name it only reads.
struct Post : Step {
  Post() : Step(Kind::post) {}

  std::string key;
  std::string name;
  std::string text;
  Micros life = 0;

  // Result
  std::map<std::string, std::string> others;
};

}  // namespace weir::redis
