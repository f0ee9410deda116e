#include <gtest/gtest.h>

#include <stdexcept>

#include "weir/weir.hpp"

namespace weir {
namespace {

using namespace std::chrono_literals;

class Breakers : public ::testing::Test {
 protected:
  void use(const Breaker& breaker, std::vector<Limit> limits = {}) {
    engine_.reload({{.name = "p", .limits = std::move(limits), .breaker = breaker}});
  }

  Permit call() { return engine_.try_acquire({"p"}); }

  void finish(int calls, Outcome outcome, std::optional<Duration> latency = {}) {
    for (int i = 0; i < calls; ++i) ASSERT_TRUE(call().settle({.outcome = outcome, .latency = latency}));
  }

  void open_and_wait() {
    finish(20, Outcome::failed);
    clock_.advance(5s);
  }

  BreakerState state() { return engine_.stats().policies.at(0).breaker.value_or(BreakerState::closed); }

  ManualClock clock_;
  Engine engine_{{{.name = "p", .limits = {}, .breaker = Breaker{}}}, MemoryStore({.clock = &clock_})};
};

TEST_F(Breakers, NineteenFailuresAreTooFew) {
  finish(19, Outcome::failed);
  finish(5, Outcome::ignored);
  EXPECT_EQ(state(), BreakerState::closed);
}

TEST_F(Breakers, TenOfTwentyOpenItAndAProbeGoesAtFiveSeconds) {
  finish(10, Outcome::failed);
  finish(10, Outcome::ok);
  EXPECT_EQ(state(), BreakerState::open);
  clock_.advance(5s - 1us);
  EXPECT_EQ(call().reason(), Reason::breaker_open);
  EXPECT_EQ(call().retry_after(), 1us);

  clock_.advance(1us);
  EXPECT_TRUE(engine_.peek({"p"}));  // and takes no probe
  Permit probe = call();
  EXPECT_TRUE(probe);
  EXPECT_EQ(call().reason(), Reason::breaker_open);
  probe.release();
  finish(19, Outcome::failed);  // it has forgotten the earlier ones
  EXPECT_EQ(state(), BreakerState::closed);
  EXPECT_EQ(engine_.stats().policies.at(0).breaker_openings, 1);
}

TEST_F(Breakers, NineOfTwentyDoNot) {
  finish(11, Outcome::ok);
  finish(9, Outcome::failed);
  EXPECT_EQ(state(), BreakerState::closed);
}

TEST_F(Breakers, TheWindowRolls) {
  finish(10, Outcome::failed);
  clock_.advance(9s);
  finish(9, Outcome::failed);
  clock_.advance(1s);
  finish(10, Outcome::failed);
  EXPECT_EQ(state(), BreakerState::closed);
  clock_.advance(8900ms);
  finish(1, Outcome::failed);
  EXPECT_EQ(state(), BreakerState::open);
}

TEST_F(Breakers, SlowCallsCountByTheClockOrByWhatIsReported) {
  use({.min_calls = 4, .slow_call = 1s});
  finish(2, Outcome::ok, 999ms);
  finish(1, Outcome::ok, 1s);
  const Ticket ticket = engine_.decide({"p"}).ticket();
  clock_.advance(1s);
  EXPECT_TRUE(engine_.release(ticket));
  EXPECT_EQ(state(), BreakerState::open);

  clock_.advance(5s);
  finish(1, Outcome::ok, 2s);  // a slow probe is a bad one
  EXPECT_EQ(call().retry_after(), 5s);
}

TEST_F(Breakers, AFailedProbeOpensItAgain) {
  open_and_wait();
  finish(1, Outcome::failed);
  EXPECT_EQ(call().retry_after(), 5s);
  EXPECT_EQ(engine_.stats().policies.at(0).breaker_openings, 2);
}

TEST_F(Breakers, AProbeThatIsIgnoredOrSilentIsReplaced) {
  open_and_wait();
  finish(3, Outcome::ignored);
  Permit silent = call();
  EXPECT_TRUE(silent);
  EXPECT_EQ(call().retry_after(), 5s);
  clock_.advance(5s);
  const Permit next = call();
  EXPECT_TRUE(next);
  silent.settle({.outcome = Outcome::ignored});  // its place is no longer its own to free
  EXPECT_EQ(call().reason(), Reason::breaker_open);
}

TEST_F(Breakers, CallsLongerThanOpenForCanStillCloseIt) {
  open_and_wait();
  Permit first = call();
  clock_.advance(5s);
  const Permit second = call();
  first.release();
  EXPECT_EQ(state(), BreakerState::closed);
}

TEST_F(Breakers, EveryProbeMustPass) {
  use({.probes = 3});
  open_and_wait();
  finish(1, Outcome::ok);
  Permit second = call();
  Permit third = call();
  EXPECT_TRUE(second && third);
  second.release();
  EXPECT_EQ(call().reason(), Reason::breaker_open);
  third.release();
  EXPECT_EQ(state(), BreakerState::closed);
}

TEST_F(Breakers, ACallFromBeforeItOpenedIsNoProbe) {
  Permit old = call();
  open_and_wait();
  const Permit probe = call();
  old.release();
  EXPECT_EQ(state(), BreakerState::half_open);
}

TEST_F(Breakers, ARefusalChargesNothingAndSpendsNoProbe) {
  use({}, {{"hourly", sliding_window(21, 1h)}});
  finish(20, Outcome::failed);
  EXPECT_EQ(call().reason(), Reason::breaker_open);
  clock_.advance(5s);
  EXPECT_EQ(engine_.try_acquire({.policy = "p", .cost = 2}).reason(), Reason::rate);
  EXPECT_TRUE(call());
}

TEST_F(Breakers, ATicketReportsOnce) {
  use({.min_calls = 2});
  const Ticket ticket = engine_.decide({"p"}).ticket();
  EXPECT_TRUE(engine_.release(ticket, {.outcome = Outcome::failed}));
  EXPECT_FALSE(engine_.release(ticket, {.outcome = Outcome::failed}));
  EXPECT_EQ(state(), BreakerState::closed);
}

TEST_F(Breakers, AReloadKeepsItsStateAndTakesNewNumbers) {
  finish(19, Outcome::failed);
  use({.probes = 2});
  finish(1, Outcome::failed);
  use({.open_for = 1s, .probes = 2});
  EXPECT_EQ(call().retry_after(), 1s);
  clock_.advance(1s);
  finish(1, Outcome::ok);
  use({});  // fewer probes than have passed
  finish(1, Outcome::ok);
  EXPECT_EQ(state(), BreakerState::closed);
}

TEST_F(Breakers, TheGuardReportsExceptionsAndFallsBackWithTheReason) {
  const auto fetch =
      guard([](bool works) { return works ? "fresh" : throw std::domain_error("no"); }, engine_, "p");
  const auto or_else = Guard(fetch).fallback([](const Decision& why) { return to_string(why.reason()).data(); });
  for (int i = 0; i < 10; ++i) {
    EXPECT_STREQ(or_else(true), "fresh");
    EXPECT_THROW(or_else(false), std::domain_error);
  }
  EXPECT_STREQ(or_else(true), "breaker_open");
  EXPECT_THROW(fetch(true), BreakerOpen);
  clock_.advance(5s);
  EXPECT_STREQ(fetch(true), "fresh");
  EXPECT_EQ(state(), BreakerState::closed);
}

TEST(Guard, JudgesResultsAndExceptionsAsItIsTold) {
  const auto fetch =
      guard(
          [](int status) {
            return status == 400 ? throw std::invalid_argument("bad") : std::make_unique<int>(status);
          },
          Breaker{.min_calls = 2, .window = 24h, .open_for = 24h}, concurrency(1))
          .failed_if([](const std::unique_ptr<int>& status) { return *status >= 500; })
          .failed_if_thrown([](const std::exception& error) {
            return dynamic_cast<const std::invalid_argument*>(&error) == nullptr;
          });
  EXPECT_THROW(fetch(400), std::invalid_argument);
  EXPECT_EQ(*fetch(200), 200);
  EXPECT_EQ(*fetch(503), 503);
  EXPECT_EQ(*fetch(503), 503);
  EXPECT_THROW(fetch(200), BreakerOpen);
}

TEST(Guard, PassesOnAReferenceAndWhateverIsThrown) {
  int number = 0;
  const auto same =
      guard([&]() -> int& { return number; }, Breaker{}).failed_if([](int value) { return value < 0; });
  EXPECT_EQ(&same(), &number);

  const auto odd = guard([] { throw 7; }, Breaker{.min_calls = 1, .open_for = 24h});
  EXPECT_THROW(odd(), int);
  EXPECT_THROW(odd(), BreakerOpen);
}

}  // namespace
}  // namespace weir
