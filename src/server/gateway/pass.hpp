#pragma once

#include <chrono>
#include <exception>
#include <functional>
#include <optional>

#include "routes/router.hpp"
#include "weir/engine.hpp"

namespace weir::server::gateway {

/// One request's dealings with the engine, from its place in a queue to its outcome. No call waits for the store.
class Pass {
 public:
  /// `error` is set if the request cannot be decided.
  using Answered = std::function<void(const std::exception_ptr& error)>;

  Pass(Engine& engine, bool shared_store, Scheduler& scheduler, Answered answered);
  Pass(const Pass&) = delete;
  Pass& operator=(const Pass&) = delete;
  ~Pass() { clear(); }

  /// True if the answer is there at once, or the route has no policy. Otherwise it comes later. Throws BadRequest.
  bool ask(routes::Routed routed);
  [[nodiscard]] const routes::Route& route() const { return *routed_.route; }
  [[nodiscard]] const Decision& decision() const { return permit_; }
  [[nodiscard]] bool granted() const { return static_cast<bool>(permit_); }
  /// The first attribute that the request needs and lacks, or null.
  [[nodiscard]] const routes::RouteAttribute* lacking() const { return routed_.lacking(); }

  /// Whether this is an outbound call whose grant no longer says when the vendor will see it.
  [[nodiscard]] bool is_late() const;
  /// Gives the grant back and asks for another, ahead of its equals who still wait. Throws BadRequest.
  void ask_again();

  /// Refuses the request's key for everyone.
  void pause(const routes::StopSign& sign, Duration length);
  /// Ends the grant. A second call does nothing.
  void settle(Outcome outcome, std::optional<Duration> latency = {});
  /// Leaves the queue, and forgets the request.
  void clear();

 private:
  using Clock = std::chrono::steady_clock;

  [[nodiscard]] Request request() const;
  void start(Acquisition acquisition);
  void take(Permit permit);

  Engine* engine_;
  bool shared_store_;
  Scheduler* scheduler_;
  Answered answered_;
  routes::Routed routed_{};
  Permit permit_;
  Pending pending_;
  Clock::time_point asked_;  ///< these two only for an outbound call
  Clock::time_point granted_;
};

}  // namespace weir::server::gateway
