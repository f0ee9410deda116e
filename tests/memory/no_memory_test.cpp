// Fails each allocation of a decision in turn.

#include <gtest/gtest.h>

#include <cstdlib>
#include <new>
#include <thread>

#include "weir/weir.hpp"

namespace {

constinit thread_local int allocations_until_failure = 0;

}  // namespace

void* operator new(std::size_t bytes) {
  if (allocations_until_failure > 0) {
    if (--allocations_until_failure == 0) throw std::bad_alloc();
  }
  return std::malloc(bytes);
}
void operator delete(void* block) noexcept { std::free(block); }
void operator delete(void* block, std::size_t /*bytes*/) noexcept { std::free(block); }

namespace weir {
namespace {

using namespace std::chrono_literals;

TEST(NoMemory, ARequestThatFailsKeepsNoSlotAndNoPermit) {
  const Request request{"p", {{"user", "u"}}};
  int failures = 0;
  for (const bool with_ticket : {false, true}) {
    for (int allocation = 1; allocation <= 12; ++allocation) {
      ManualClock clock;
      Engine engine({{"p", {{"rate", token_bucket(1, 1h), {"user"}}, {"slots", concurrency(1), {"user"}}}}},
                    MemoryStore({.clock = &clock}));
      Decision answer;
      Permit permit;
      std::thread([&] {  // which has kept no memory from an earlier call
        static_cast<void>(engine.peek(request));
        allocations_until_failure = allocation;
        try {
          answer = with_ticket ? engine.decide(request) : Decision(permit = engine.try_acquire(request));
        } catch (const std::bad_alloc&) {
          answer = {};
        }
        allocations_until_failure = 0;
      })
          .join();
      failures += answer ? 0 : 1;
      EXPECT_NE(static_cast<bool>(engine.peek(request)), static_cast<bool>(answer)) << allocation;
      EXPECT_TRUE(answer || !answer.ticket());
    }
  }
  EXPECT_GE(failures, 4);
}

}  // namespace
}  // namespace weir
