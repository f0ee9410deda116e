// Coroutines that wait their turn on an Asio event loop, without blocking its thread.

#include <boost/asio/co_spawn.hpp>
#include <boost/asio/detached.hpp>
#include <boost/asio/io_context.hpp>
#include <iostream>
#include <weir/asio.hpp>
#include <weir/weir.hpp>

namespace asio = boost::asio;
using namespace std::chrono_literals;

asio::awaitable<void> fetch(weir::Limiter& site, int page) {
  const weir::Permit permit = co_await weir::on_asio(site.async_acquire(30s));
  std::cout << (permit ? "page " : "gave up on page ") << page << '\n';
}

int main() {
  weir::Limiter site{weir::token_bucket(20, 1s).burst(1)};
  asio::io_context loop;
  for (int page = 1; page <= 4; ++page) asio::co_spawn(loop, fetch(site, page), asio::detached);
  loop.run();
}
