// weir_redis_bench PORT SHA [WORD...] times the library's blocking calls against hiredis's calls of the peer's
// script, which the Redis on that loopback port has loaded. redis_bench.py runs it.

#include <hiredis/hiredis.h>

#include <exception>
#include <iostream>
#include <memory>
#include <stdexcept>
#include <string>

#include "race.hpp"
#include "report.hpp"
#include "weir/engine.hpp"
#include "weir/redis.hpp"

namespace weir::bench {
namespace {

using namespace std::chrono_literals;

/// With a connection for each thread.
Loop peer_loop(int port, const std::string& sha) {
  return loop_of([port, sha](std::size_t /*number*/) {
    thread_local const std::unique_ptr<redisContext, void (*)(redisContext*)> redis(redisConnect("127.0.0.1", port),
                                                                                    redisFree);
    const std::unique_ptr<redisReply, void (*)(void*)> reply(
        static_cast<redisReply*>(redisCommand(redis.get(), "EVALSHA %s 1 peer:hot 1000 1000000000 1", sha.c_str())),
        freeReplyObject);
    return reply && reply->type == REDIS_REPLY_ARRAY && reply->element[0]->integer == 1;
  });
}

void redis_rows(Report& report, int port, const std::string& sha) {
  const Limit bucket{"l", token_bucket(1000, 1s).burst(1'000'000'000)};
  Limit prefetched{"l", token_bucket(1'000'000, 1s).burst(1'000'000'000)};
  prefetched.prefetch = true;
  const RedisStore store("redis://127.0.0.1:" + std::to_string(port), {.prefix = "library", .timeout = 1s});
  Engine engine({{"bucket", {bucket}}, {"prefetch", {prefetched}}, {"slots", {{"l", concurrency(100)}}}}, store);

  const auto row = [&](const std::string& name, const char* policy, int threads, Goal goal) {
    if (!report.wants(name)) return;
    const Loop ours = loop_of([&](std::size_t /*number*/) { return engine.try_acquire({policy}).allowed(); });
    const Times times = race(name, ours, peer_loop(port, sha), Path::admit, threads);
    if (store.stats().degraded > 0) throw std::logic_error(name + ": some answers were given without Redis");
    report.add({name, times.ours, times.other, times.ours / times.other, "x", goal});
  };
  report.section("Times as slow as a blocking EVALSHA", "weir ns", "Lua ns");
  row("bucket/1-thread", "bucket", 1, at_most(1.2));
  row("bucket/8-threads", "bucket", 8, {});
  row("prefetch/1-thread", "prefetch", 1, {});
  row("acquire-and-release/1-thread", "slots", 1, {});
}

}  // namespace
}  // namespace weir::bench

int main(int argc, char** argv) {
  try {
    if (argc < 3) throw std::invalid_argument("usage: weir_redis_bench PORT SHA [WORD...]");
    weir::bench::Report report({argv + 3, argv + argc});
    weir::bench::redis_rows(report, std::stoi(argv[1]), argv[2]);
    report.summarise();
  } catch (const std::exception& error) {
    std::cerr << "weir_redis_bench: " << error.what() << '\n';
    return 1;
  }
}
