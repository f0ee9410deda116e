#pragma once

#include <cstdint>
#include <memory>
#include <span>

#include "engine/shared_backend.hpp"
#include "engine/wait_room.hpp"
#include "system/timeline.hpp"
#include "weir/permit.hpp"
#include "weir/wait.hpp"

namespace weir::detail {

/// One try at the store, and where to wait if it failed.
struct Attempt : Setback {
  Permit permit{Ruling{}};
};

/// A request that can be tried again and again. It owns whatever text it needs.
class Errand {
 public:
  Errand(WaitRoom& its_room, const Timeline& its_time, Priority its_priority)
      : room(its_room), time(its_time), priority(its_priority) {}
  virtual ~Errand() = default;

  /// With no seat, it is a newcomer. With one, the room is locked.
  virtual Attempt attempt(const Seat* seat, Micros max_delay) = 0;
  /// In place of attempt() if `shared` is set. The room is not locked.
  virtual std::shared_ptr<Inquiry> inquire(const Seat* /*seat*/, Micros /*max_delay*/) { return nullptr; }
  /// It has had to stand in a line, for the first time.
  virtual void note_queued() {}
  /// With its last answer, unless that was an error.
  virtual void note_ended(const Decision& /*decision*/) {}

  WaitRoom& room;
  const Timeline& time;
  Priority priority;
  bool shared = false;     ///< its store is a SharedBackend
  bool blocking = false;   ///< a thread sleeps until it ends
  bool returning = false;  ///< it has had its turn, and could not use it
};

/// A blocking acquire. Most pass at once, and those allocate nothing. `try_now` is told whether a wait will follow
/// a refusal that one could end.
template <class Try, class Queue>
Permit try_then_wait(Try try_now, Queue queue, const Wait& wait) {
  if (wait.stop.stop_requested()) return {};
  const bool can_help = wait.timeout > Duration::zero() || !wait.includes_delay;
  Permit permit = try_now(can_help);
  if (can_help && can_wait_for(permit.reason())) permit = queue().get();
  return permit;
}

/// For a call that returns only when it may go ahead.
inline Permit granted_or_thrown(Permit permit) {
  if (!permit) Refused::raise(permit);
  return permit;
}

}  // namespace weir::detail
