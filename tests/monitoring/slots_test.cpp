#include <gtest/gtest.h>

#include <atomic>
#include <random>
#include <sstream>
#include <thread>

#include "weir/metrics.hpp"
#include "weir/weir.hpp"

namespace weir {
namespace {

using namespace std::chrono_literals;

std::vector<Policy> slot_policies(std::int64_t slots = 3) {
  const Limit each{.name = "each",
                   .algorithm = concurrency(slots).lease(10s),
                   .per = {"user"},
                   .overrides = {{{{"user", {"0"}}}, concurrency(slots)}}};
  return {{"p", {each, {"rate", token_bucket(1'000'000, 1s)}}}};
}

std::int64_t in_use(const Store& store) {
  const std::vector<SlotsInUse> slots = store_stats(store).slots;
  if (slots.empty()) return 0;
  EXPECT_EQ(slots, (std::vector<SlotsInUse>{{"p", "each", slots[0].count}}));
  return slots[0].count;
}

TEST(SlotsInUse, AgreeWithWhatEachKeyHasLeftThroughAnyHistory) {
  const std::vector<std::string> users{"0", "1", "2", "3", "4"};
  ManualClock clock;
  MemoryStore store({.clock = &clock});
  std::optional<Engine> engine(std::in_place, slot_policies(), store);
  std::vector<Ticket> tickets(1);
  std::vector<Permit> permits;
  std::mt19937 random(7);
  std::int64_t slots = 3;
  for (int step = 0; step < 2000; ++step) {
    const Request request{"p", {{"user", users[random() % users.size()]}}};
    const Ticket recent = tickets[tickets.size() - 1 - random() % std::min<std::size_t>(tickets.size(), 8)];
    const auto dice = random() % 100;
    if (dice < 35) tickets.push_back(engine->decide(request).ticket());
    if (dice / 5 == 7) permits.push_back(engine->try_acquire(request));
    if (dice / 5 == 8 && !permits.empty()) permits.pop_back();
    if (dice / 15 == 3) engine->release(recent);
    if (dice / 10 == 6) engine->renew(recent);
    if (dice / 20 == 4) clock.advance(1s);
    if (dice == 70) engine->reset({"p", request.attrs});
    if (dice == 71) store.sweep();
    if (dice == 72) engine->reload(slot_policies(++slots));
    if (dice == 73) {
      std::stringstream snapshot;
      store.save(snapshot);
      permits.clear();
      engine.reset();
      store = MemoryStore::load(snapshot, {.clock = &clock});
      engine.emplace(slot_policies(slots), store);
    }
    std::int64_t expected = 0;
    for (const std::string& user : users) expected += slots - engine->peek({"p", {{"user", user}}}).remaining();
    ASSERT_EQ(in_use(store), expected) << "at step " << step;
  }
}

TEST(SlotsInUse, CoverManyKeysAndLeaveNothingBehind) {
  ManualClock clock;
  const MemoryStore store({.clock = &clock});
  Engine engine(slot_policies(), store);
  for (int user = 0; user < 5000; ++user) engine.decide({"p", {{"user", std::to_string(user)}}});
  EXPECT_NE(prometheus_text(engine, store).find("\nweir_slots_in_use{policy=\"p\",limit=\"each\"} 5000\n"),
            std::string::npos);
  clock.advance(1min);
  EXPECT_EQ(in_use(store), 0);
  store.sweep();
  EXPECT_EQ(store.stats().bytes, 0);
}

TEST(SlotsInUse, CanBeCountedWhileOthersComeAndGo) {
  ManualClock clock;
  const MemoryStore store({.clock = &clock});
  Engine engine(slot_policies(), store);
  const Permit steady = engine.try_acquire({"p", {{"user", "steady"}}});
  std::atomic<bool> done = false;
  const std::jthread other([&] {
    for (int turn = 0; turn < 2000; ++turn) engine.release(engine.decide({"p", {{"user", "busy"}}}).ticket());
    done = true;
  });
  while (!done) ASSERT_EQ((in_use(store) + 1) / 2, 1);
  EXPECT_EQ(in_use(store), 1);
}

}  // namespace
}  // namespace weir
