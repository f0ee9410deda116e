#pragma once

#include <chrono>
#include <cstdint>
#include <iosfwd>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "weir/engine.hpp"

namespace weir {
std::ostream& operator<<(std::ostream& out, const Decision& decision);
}

namespace weir::testing {

using namespace std::chrono_literals;

/// Makes an empty store that takes its time from `clock`.
using MakeStore = Store (*)(ManualClock& clock);

/// A Request without its policy.
struct Call {
  Attributes attrs{};
  std::optional<std::int64_t> cost{};
  Costs costs{};
  std::optional<Duration> hold{};
  std::string_view id{};
  Priority priority = Priority::normal;
};

Call costing(std::int64_t cost);
Call by_user(std::string_view user, std::int64_t cost = 1);

/// The parts of a decision that a test cares about: `EXPECT_EQ(t.ask(), too_fast(500ms).by("a"))`.
class Expected {
 public:
  explicit Expected(Reason reason, std::optional<Duration> retry_after = {})
      : reason_(reason), retry_after_(retry_after) {}

  Expected& by(std::string_view limit);
  Expected& leaving(std::int64_t remaining);
  Expected& resetting_in(Duration reset_after);
  Expected& after(Duration delay);

  friend bool operator==(const Decision& decision, const Expected& expected);
  friend std::ostream& operator<<(std::ostream& out, const Expected& expected);

 private:
  Reason reason_;
  std::optional<Duration> retry_after_;
  std::optional<std::string_view> limit_;
  std::optional<std::int64_t> remaining_;
  std::optional<Duration> reset_after_;
  std::optional<Duration> delay_;
};

inline Expected allowed() { return Expected(Reason::none, 0s); }
inline Expected too_fast(std::optional<Duration> retry_after = {}) { return Expected(Reason::rate, retry_after); }
inline Expected paused(Duration retry_after) { return Expected(Reason::paused, retry_after); }
inline Expected busy() { return Expected(Reason::busy, 0s); }
inline Expected never() { return Expected(Reason::never, 0s); }
inline Expected blocked() { return Expected(Reason::blocked, 0s); }

/// One policy on a fresh store and a manual clock, which starts at the epoch.
class Timeline {
 public:
  Timeline(MakeStore make_store, Policy policy, Time start = {});

  /// Sets the clock to this long after the epoch.
  Timeline& at(Duration time);
  Timeline& on(std::chrono::sys_days date, Duration time = {}) { return at(date.time_since_epoch() + time); }

  Decision ask(const Call& call = {});
  Decision peek(const Call& call = {});
  /// Asks `times` times, moving the clock by `gap` between them, and counts those allowed.
  int admits(int times, const Call& call = {}, Duration gap = {});
  void charge(const Call& call);

  /// Asks for a ticket that lives a minute, so that the cost can be settled.
  Ticket hold(std::int64_t estimate);
  bool release(Ticket ticket, const Settlement& settlement = {}) { return engine_.release(ticket, settlement); }
  bool settle(Ticket ticket, std::int64_t cost) { return release(ticket, {.cost = cost}); }
  bool renew(Ticket ticket) { return engine_.renew(ticket); }

  bool reset(const Attributes& attrs = {}, std::string_view limit = {});
  bool pause(Duration length, const Attributes& attrs = {}, std::string_view limit = {});

  void reload(std::vector<Limit> limits);
  /// Gives the first limit another algorithm or other numbers.
  void change_to(const Algorithm& algorithm);

  ManualClock& clock() { return clock_; }
  Engine& engine() { return engine_; }

 private:
  [[nodiscard]] Request request_for(const Call& call) const;

  Policy policy_;
  ManualClock clock_;
  Engine engine_;
};

}  // namespace weir::testing
