#include "weir/asio.hpp"

#include <gtest/gtest.h>

#include <boost/asio/co_spawn.hpp>
#include <boost/asio/detached.hpp>
#include <boost/asio/io_context.hpp>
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

}  // namespace
}  // namespace weir
