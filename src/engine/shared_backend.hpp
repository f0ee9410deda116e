#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <vector>

#include "engine/backend.hpp"
#include "weir/later.hpp"

namespace weir::detail {

class WaitRoom;

/// An order for a shared store.
struct Inquiry : Promise {
  virtual ~Inquiry() = default;
  /// Puts it to the store.
  virtual void begin() {}

  /// This node's place among those that wait for a key.
  struct Place {
    Fingerprint line;
    std::function<void()> leave;
    std::int64_t room = 0;  ///< what a grant left of that key; set with the answer
  };

  /// That the order may take, for the lines in which its waiter is the first. A grant gives them up. Set at once.
  std::vector<Place> places;
  Setback setback;
  std::uint32_t objections = 0;  ///< see Judgement
  bool first_in_line = false;    ///< the order was that of the first waiter for the key which refused it
};

/// What a shared store needs to know of whoever asks.
struct Caller {
  bool blocking = false;     ///< so its permit's release may block too
  std::uint32_t firsts = 0;  ///< a bit for each claim in whose line it is the first
};

/// A store that other processes use too. No call blocks, and each copies what it needs.
class SharedBackend : public Backend {
 public:
  SharedBackend* shared() final { return this; }

  /// The room to call when a key gains room.
  virtual void serve(WaitRoom& room) = 0;
  virtual void stop_serving(WaitRoom& room) = 0;

  /// It has yet to begin. The store issues the permit itself.
  virtual std::shared_ptr<Inquiry> prepare(const Order& order, const Request& request, Caller caller) = 0;
  virtual Later<bool> release(Ticket ticket, const Settlement& settlement) = 0;
  virtual Later<bool> renew(Ticket ticket) = 0;
  virtual Later<bool> reset(std::span<const Claim> claims, const Attributes& attrs) = 0;
  virtual Later<bool> pause(std::span<const Claim> claims, const Attributes& attrs, Micros length) = 0;
  virtual Later<Statement> submit(const Submission& submission, std::span<const Item> items) = 0;
  /// Resets an Item's key, and says whether it was in use.
  virtual Later<bool> forget(const Claim& claim, std::string_view key) = 0;
};

/// Makes a call and waits for its answer. Within a batch, the store can leave the sending to this thread.
template <class Call>
auto blocking(Call call) {
  const Batch batch;
  return call().get();
}

}  // namespace weir::detail
