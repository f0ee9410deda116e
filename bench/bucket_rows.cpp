// The token bucket against folly's.

#include <algorithm>
#include <array>
#include <optional>
#include <string>

#include "folly_peer.hpp"
#include "rows.hpp"
#include "weir/limiter.hpp"

namespace weir::bench {
namespace {

constexpr std::size_t batch_size = 32;

void add(Report& report, const std::string& name, Times times, Goal goal) {
  report.add(
      {.name = name, .ours = times.ours, .other = times.other, .result = times.other / times.ours, .goal = goal});
}

std::string row_name(const std::string& kind, const Workload& work, int threads) {
  return kind + "/" + work.name + (threads == 1 ? "/1-thread" : "/2-threads");
}

bool read_whole(const Decision& decision) {
  keep(decision.remaining());
  keep(decision.retry_after().count());
  return decision.allowed();
}

template <class Read>
void lone_row(Report& report, const std::string& kind, const Workload& work, int threads, Goal goal, Read read) {
  const std::string name = row_name(kind, work, threads);
  if (!report.wants(name)) return;
  Limiter limiter(bucket_for(work));
  limiter.try_acquire(work.first_cost);
  const Loop ours = loop_of([&](std::size_t /*number*/) { return read(limiter.try_acquire()); });
  add(report, name, race(name, ours, folly_bucket(work), work.path, threads), goal);
}

void lone_rows(Report& report, const Workload& work) {
  const auto verdict = [](const Decision& decision) { return decision.allowed(); };
  lone_row(report, "bucket", work, 1, at_least(2.5), verdict);
  lone_row(report, "bucket", work, 2, at_least(work.path == Path::admit ? 1.5 : 2), verdict);
  lone_row(report, "bucket+remaining+retry", work, 1, {},
           [](const Decision& answer) { return read_whole(answer); });
}

Loop batch_loop(std::shared_ptr<KeyedLimiter> limiter, const KeyStream& stream) {
  return [limiter = std::move(limiter), &stream](std::size_t number) {
    std::array<std::string_view, batch_size> keys;
    std::array<Decision, batch_size> decisions;
    std::size_t admitted = 0;
    for (std::size_t batch = 0; batch < stride / batch_size; ++batch) {
      for (std::string_view& key : keys) key = stream[number++];
      limiter->try_acquire_batch(keys, decisions);
      admitted += std::ranges::count_if(decisions, &Decision::allowed);
    }
    return admitted;
  };
}

void keyed_rows(Report& report, const std::string& label, std::size_t keys, bool with_batches) {
  std::optional<KeyStream> stream;
  const auto row = [&](const std::string& kind, const Workload& work, int threads, double goal, auto make_loop) {
    const std::string name = row_name(kind + "-" + label, work, threads);
    if (!report.wants(name)) return;
    if (!stream) stream.emplace(keys, KeyStream::Order::random);
    const Loop ours = make_loop(filled_limiter(work, keys), *stream);
    add(report, name, race(name, ours, folly_keyed(work, *stream), work.path, threads), at_least(goal));
  };
  for (const Workload& work : {admitting, admitting_live, refusing}) {
    row("keyed", work, 1, 2.5, keyed_loop);
    row("keyed", work, 2, 2, keyed_loop);
    if (with_batches) row("batch", work, 1, 8, batch_loop);
  }
}

}  // namespace

void bucket_rows(Report& report) {
  report.section("Times as fast as folly::TokenBucket", "weir ns", "folly ns");
  lone_rows(report, admitting);
  lone_rows(report, refusing);
  report.section("Times as fast as F14 in 256 locked shards", "weir ns", "folly ns");
  keyed_rows(report, "1k", 1'000, false);
  keyed_rows(report, "1m", 1'000'000, true);
}

}  // namespace weir::bench
