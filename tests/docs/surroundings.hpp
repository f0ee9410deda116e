#pragma once

// What the manual's C++ blocks take for granted, and the program that runs them.

#include <boost/asio/co_spawn.hpp>
#include <boost/asio/io_context.hpp>
#include <coroutine>
#include <exception>
#include <iostream>
#include <set>
#include <string>
#include <thread>
#include <vector>
#include <weir/asio.hpp>
#include <weir/redis.hpp>
#include <weir/rules.hpp>
#include <weir/weir.hpp>

#include "redis/support/servers.hpp"

namespace manual {

using namespace std::chrono_literals;

struct Message {
  std::string phone;
};
struct Reply {
  int status;
};

inline std::set<std::string> undone{"send", "run_export", "call_model", "transcode", "use", "serve", "call_vendor"};

// Work that a block must come to.
inline void send() { undone.erase("send"); }
inline void run_export() { undone.erase("run_export"); }
inline void transcode(int /*video*/) { undone.erase("transcode"); }
inline void use(const weir::Permit& permit) { undone.erase(permit ? "use" : ""); }
inline void serve() { undone.erase("serve"); }
inline void call_vendor() { undone.erase("call_vendor"); }
inline std::int64_t call_model() {
  undone.erase("call_model");
  return 1200;
}

// No first request is refused, and some guards are only made.
inline void reply_429(weir::Duration /*retry_after*/) { std::terminate(); }
inline bool send_sms(const Message& /*message*/) { std::terminate(); }
inline bool send_later(const Message& /*message*/) { std::terminate(); }
inline Reply call_bank() { std::terminate(); }
inline Reply apology(weir::Reason /*reason*/) { std::terminate(); }

inline const std::vector<weir::Policy> policies{
    {.name = "vendor", .limits = {{.name = "calls", .algorithm = weir::token_bucket(100, 1s)}}},
    {.name = "sms", .limits = {{.name = "each", .algorithm = weir::token_bucket(1, 1s), .per = {"phone"}}}}};
inline weir::Engine engine{policies};
inline const weir::Request request{.policy = "vendor"};
inline const std::vector<weir::Request> requests{request, request};
inline weir::KeyedLimiter exports{weir::concurrency(2)};
inline weir::Limiter site{weir::token_bucket(100, 1s).burst(1)};
inline const std::string tenant = "acme";
inline const std::string user = "42";
inline constexpr int video = 1;
inline constexpr int count = 10;
inline std::string redis_url;

inline boost::asio::io_context loop;
inline weir::AsioScheduler scheduler{loop.get_executor()};
inline int unfinished = 0;

using OnAsio = boost::asio::awaitable<void>;

/// A coroutine that is not Asio's.
struct OnScheduler {
  struct promise_type {
    static OnScheduler get_return_object() { return {}; }
    static std::suspend_never initial_suspend() { return {}; }
    static std::suspend_never final_suspend() noexcept { return {}; }
    static void return_void() { --unfinished; }
    static void unhandled_exception() { std::terminate(); }
  };
};

inline void start(void (*snippet)()) {
  snippet();
  --unfinished;
}
inline void start(OnScheduler (*snippet)()) { snippet(); }
inline void start(OnAsio (*snippet)()) {
  boost::asio::co_spawn(loop, snippet(), [](const std::exception_ptr& error) {
    if (error) std::rethrow_exception(error);
    --unfinished;
  });
}

template <class Result>
void run(const char* place, Result (*snippet)()) {
  std::cout << place << '\n' << std::flush;
  ++unfinished;
  start(snippet);
  loop.restart();
  loop.run();
}

void run_snippets();

}  // namespace manual

int main() {
  const weir::testing::RedisServer redis;
  manual::redis_url = redis.url();
  manual::run_snippets();
  for (const std::string& work : manual::undone) std::cout << "no block came to " << work << "()\n";
  std::cout << manual::unfinished << " did not finish\n";
  return manual::undone.empty() && manual::unfinished == 0 ? 0 : 1;
}
