#pragma once

#include <cstdint>
#include <memory>
#include <span>

#include "engine/wait_room.hpp"
#include "system/timeline.hpp"
#include "weir/permit.hpp"
#include "weir/wait.hpp"

namespace weir::detail {

/// One try at the store, and where to wait if it failed.
struct Attempt {
  void note(const Judgement& judgement, const Order& order) {
    recheck = judgement.recheck;
    too_late = judgement.too_late;
    if (order.claims.empty()) return;
    line = order.claims[judgement.deciding].key;
    cost = order.claims[judgement.deciding].cost;
    behind_others = order.claims[judgement.deciding].ahead > 0;
  }

  Permit permit{Ruling{}};
  Micros recheck = 0;
  bool too_late = false;
  bool behind_others = false;
  Fingerprint line;
  std::int64_t cost = 0;
};

/// A request that can be tried again and again. It owns whatever text it needs.
class Errand {
 public:
  Errand(WaitRoom& its_room, const Timeline& its_time, Priority its_priority)
      : room(its_room), time(its_time), priority(its_priority) {}
  virtual ~Errand() = default;

  /// With no seat, it is a newcomer. With one, the room is locked.
  virtual Attempt attempt(const Seat* seat, Micros max_delay) = 0;

  WaitRoom& room;
  const Timeline& time;
  Priority priority;
};

/// A blocking acquire. Most pass at once, and those allocate nothing.
template <class Try, class Queue>
Permit try_then_wait(Try try_now, Queue queue, const Wait& wait) {
  if (wait.stop.stop_requested()) return {};
  Permit permit = try_now();
  const bool can_help = wait.timeout > Duration::zero() || !wait.includes_delay;
  if (can_help && can_wait_for(permit.reason())) permit = queue().get();
  return permit;
}

/// For a call that returns only when it may go ahead.
inline Permit granted_or_thrown(Permit permit) {
  if (!permit) Refused::raise(permit);
  return permit;
}

}  // namespace weir::detail
