#pragma once

// Optional: this header alone needs Boost.Asio.

#include <boost/asio/any_io_executor.hpp>
#include <boost/asio/awaitable.hpp>
#include <boost/asio/co_spawn.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/prefer.hpp>
#include <boost/asio/redirect_error.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/asio/strand.hpp>
#include <boost/asio/this_coro.hpp>
#include <boost/asio/use_awaitable.hpp>
#include <exception>
#include <memory>
#include <utility>

#include "weir/later.hpp"
#include "weir/wait.hpp"

namespace weir {

/// Runs waiters on an Asio executor. If several threads run it, give a strand.
class AsioScheduler final : public Scheduler {
 public:
  explicit AsioScheduler(boost::asio::any_io_executor executor) : executor_(std::move(executor)) {}

  void post(Task task) override { boost::asio::post(executor_, std::move(task)); }

  Task after(Duration delay, Task task) override {
    auto timer = std::make_shared<boost::asio::steady_timer>(executor_, delay);
    timer->async_wait([task = std::move(task)](boost::system::error_code cancelled) {
      if (!cancelled) task();
    });
    return [timer] { timer->cancel(); };
  }

  std::shared_ptr<void> keep_running() override {
    return std::make_shared<boost::asio::any_io_executor>(
        boost::asio::prefer(executor_, boost::asio::execution::outstanding_work_t::tracked));
  }

 private:
  boost::asio::any_io_executor executor_;
};

namespace detail {

inline boost::asio::awaitable<Permit> wait_on_strand(Acquisition acquisition) {
  namespace asio = boost::asio;
  AsioScheduler scheduler(co_await asio::this_coro::executor);
  asio::steady_timer finished(co_await asio::this_coro::executor, asio::steady_timer::time_point::max());
  Permit result;
  std::exception_ptr failure;
  const Pending pending = std::move(acquisition).start(scheduler, [&](Permit permit, std::exception_ptr error) {
    result = std::move(permit);
    failure = std::move(error);
    finished.cancel();
  });
  boost::system::error_code woken;
  co_await finished.async_wait(asio::redirect_error(asio::use_awaitable, woken));
  if (failure) std::rethrow_exception(failure);
  co_return std::move(result);
}

template <class Value>
boost::asio::awaitable<Value> wait_on_strand(Later<Value> moved) {
  namespace asio = boost::asio;
  AsioScheduler scheduler(co_await asio::this_coro::executor);
  asio::steady_timer finished(co_await asio::this_coro::executor, asio::steady_timer::time_point::max());
  Later<Value> later = std::move(moved);  // so that it ends before the scheduler
  if (later.when_ready(scheduler, [&finished] { finished.cancel(); })) {
    boost::system::error_code woken;
    co_await finished.async_wait(asio::redirect_error(asio::use_awaitable, woken));
  }
  if (!later.ready()) throw boost::system::system_error(asio::error::operation_aborted);
  co_return std::move(later).get();
}

template <class Value, class Awaited>
boost::asio::awaitable<Value> on_own_strand(Awaited awaited) {
  namespace asio = boost::asio;
  const auto strand = asio::make_strand(co_await asio::this_coro::executor);
  auto waiting = wait_on_strand(std::move(awaited));
  co_return co_await asio::co_spawn(strand, std::move(waiting), asio::use_awaitable);
}

}  // namespace detail

/// `co_await weir::on_asio(limiter.async_acquire())` in an Asio coroutine, on any executor. Asio's cancellation
/// ends the wait.
inline boost::asio::awaitable<Permit> on_asio(Acquisition acquisition) {
  return detail::on_own_strand<Permit>(std::move(acquisition));
}

/// `co_await weir::on_asio(engine.async_peek(request))`. Asio's cancellation throws `operation_aborted`.
template <class Value>
boost::asio::awaitable<Value> on_asio(Later<Value> later) {
  return detail::on_own_strand<Value>(std::move(later));
}

}  // namespace weir
