#include "weir/asio.hpp"

#include <gtest/gtest.h>

#include <atomic>
#include <boost/asio/co_spawn.hpp>
#include <boost/asio/detached.hpp>
#include <boost/asio/io_context.hpp>
#include <thread>
#include <vector>

#include "weir/limiter.hpp"

namespace weir {
namespace {

using namespace std::chrono_literals;

boost::asio::awaitable<void> take_turn(Limiter& limiter, std::vector<int>& order, int number) {
  const Permit permit = co_await on_asio(limiter.async_acquire(1h));
  if (permit) order.push_back(number);
}

TEST(Asio, CoroutinesWaitInOrderOnTheContextsTimerAndLeaveNoWorkBehind) {
  for (const Algorithm& algorithm : {token_bucket(1, 2ms), concurrency(1)}) {
    Limiter limiter(algorithm);
    boost::asio::io_context context;
    std::vector<int> order;
    for (int number = 0; number < 4; ++number) {
      boost::asio::co_spawn(context, take_turn(limiter, order, number), boost::asio::detached);
    }
    context.run();
    EXPECT_EQ(order, (std::vector{0, 1, 2, 3}));
  }
}

boost::asio::awaitable<void> take_turns(Limiter& limiter, std::atomic<int>& granted) {
  for (int turn = 0; turn < 500; ++turn) {
    const Permit permit = co_await on_asio(limiter.async_acquire());
    granted += permit ? 1 : 0;
  }
}

TEST(Asio, NoWakeUpIsLostWhenSeveralThreadsRunTheContext) {
  Limiter limiter(concurrency(2));
  boost::asio::io_context context;
  std::atomic<int> granted = 0;
  for (int job = 0; job < 6; ++job)
    boost::asio::co_spawn(context, take_turns(limiter, granted), boost::asio::detached);
  {
    const std::jthread other([&] { context.run(); });
    context.run();
  }
  EXPECT_EQ(granted, 3000);
}

}  // namespace
}  // namespace weir
