#include <gtest/gtest.h>

#include <functional>
#include <future>
#include <memory>
#include <string>

#include "weir/weir.hpp"

namespace weir {
namespace {

using namespace std::chrono_literals;

TEST(Guard, TellsTooFastFromBusy) {
  const auto run = guard([](const std::function<void()>& job) { job(); }, token_bucket(2, 24h), concurrency(1));
  run([&] { EXPECT_THROW(run([] {}), Busy); });
  run([] {});  // the busy call spent no rate
  try {
    run([] { FAIL(); });
    FAIL();
  } catch (const TooFast& refused) {
    EXPECT_GT(refused.retry_after(), 11h);
    EXPECT_NE(std::string(refused.what()).find("token_bucket"), std::string::npos);
  }
}

TEST(Guard, FreesItsSlotWhenTheCallThrows) {
  const auto fail = guard([] { throw std::domain_error("no"); }, concurrency(1));
  EXPECT_THROW(fail(), std::domain_error);
  EXPECT_THROW(fail(), std::domain_error);
}

TEST(Guard, TakesItsKeyFromTheArgumentsAndFallsBack) {
  const auto greet = guard([](int user, std::unique_ptr<std::string> text) { return *text + std::to_string(user); },
                           sliding_window(1, 24h), sliding_window(5, 48h))
                         .key([](int user, const auto& /*text*/) { return user; })
                         .fallback([](const Decision& why, int /*user*/, std::unique_ptr<std::string> text) {
                           return *text + std::string(to_string(why.reason()));
                         });
  EXPECT_EQ(greet(1, std::make_unique<std::string>("hi ")), "hi 1");
  EXPECT_EQ(greet(2, std::make_unique<std::string>("hi ")), "hi 2");
  EXPECT_EQ(greet(1, std::make_unique<std::string>("hi ")), "hi rate");
}

TEST(Guard, RefusesAnAttributeThatItWouldIgnore) {
  EXPECT_THROW(guard([](int) {}, concurrency(1)).attr("user", [](int user) { return user; }), InvalidRule);
}

TEST(Guard, SitsOutALeakyBucketsQueue) {
  ManualClock clock;
  Engine engine({{"p", {{"a", leaky_bucket(1, 1s).queue(1)}}}}, MemoryStore({.clock = &clock}));
  const auto when = guard([&] { return clock.now(); }, engine, "p");
  EXPECT_EQ(when(), Time{0s});
  auto second = std::async(std::launch::async, when);
  clock.await_sleepers(1);
  EXPECT_THROW(when(), TooFast);
  clock.advance(1s);
  EXPECT_EQ(second.get(), Time{1s});
}

TEST(Guard, WaitsByAnEnginesPolicy) {
  ManualClock clock;
  Engine engine({{"send", {{"each", token_bucket(1, 1s), {"to"}}}}}, MemoryStore({.clock = &clock}));
  struct Message {
    std::string to;
    [[nodiscard]] bool send() const { return !to.empty(); }
  };
  const auto send =
      guard(&Message::send, engine, "send").attr("to", &Message::to).wait(1s).fallback([](auto) { return false; });
  EXPECT_TRUE(send(Message{"a"}));
  auto second = std::async(std::launch::async, [&] { return send(Message{"a"}); });
  clock.await_sleepers(1);
  EXPECT_FALSE(send(Message{"a"}));
  EXPECT_TRUE(send(Message{"b"}));
  clock.advance(1s);
  EXPECT_TRUE(second.get());
}

}  // namespace
}  // namespace weir
