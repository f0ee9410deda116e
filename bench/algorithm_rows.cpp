// Every other algorithm against the token bucket.

#include <string>
#include <vector>

#include "rows.hpp"
#include "weir/limiter.hpp"

namespace weir::bench {
namespace {

using namespace std::chrono_literals;

struct Contender {
  Algorithm generous;
  Algorithm strict;  ///< passes one call and refuses the rest
  double goal = 2;
  /// One that spaces its calls passes at most one a microsecond, so it admits at full speed only if several
  /// limiters take turns. A power of two.
  std::size_t limiters = 1;

  [[nodiscard]] const Algorithm& for_path(Path path) const { return path == Path::admit ? generous : strict; }
};

template <class Limiters>
struct Primed {
  Limiters limiters;
  std::vector<Permit> held{};  ///< keeps slots taken
};

Loop lone(const Algorithm& algorithm, std::size_t count) {
  auto primed = std::make_shared<Primed<std::vector<Limiter>>>();
  for (std::size_t index = 0; index < count; ++index) primed->limiters.emplace_back(algorithm);
  for (Limiter& limiter : primed->limiters) primed->held.push_back(limiter.try_acquire());
  return loop_of([primed, limiters = primed->limiters.data(), mask = count - 1](std::size_t number) {
    return limiters[number & mask].try_acquire().allowed();
  });
}

Loop keyed(const Algorithm& algorithm, const KeyStream& stream) {
  auto primed = std::make_shared<Primed<KeyedLimiter>>(Primed<KeyedLimiter>{KeyedLimiter(algorithm)});
  for (std::size_t index = 0; index < stream.keys(); ++index) {
    primed->held.push_back(primed->limiters.try_acquire(Key(index).text()));
  }
  return keyed_loop({primed, &primed->limiters}, stream);
}

}  // namespace

void algorithm_rows(Report& report) {
  constexpr std::int64_t plenty = admitting.count;
  constexpr auto long_time = 24h * 365;
  const Contender bucket{bucket_for(admitting), bucket_for(refusing)};
  const std::vector<Contender> contenders{
      {leaky_bucket(plenty, 1s), leaky_bucket(1, long_time), 2, 256},
      {fixed_window(plenty, 1s), fixed_window(1, long_time)},
      {sliding_counter(plenty, 1s), sliding_counter(1, long_time)},
      {warm_up(plenty, 1s).over(1s), warm_up(1, 1h).over(10h), 2, 256},
      {sliding_window(plenty, 1s), sliding_window(1, long_time), 4},
      {concurrency(100), concurrency(1), 4},
  };
  const KeyStream stream(1'000, KeyStream::Order::in_turn);

  report.section("Times as slow as our token bucket", "this ns", "bucket ns");
  for (const Contender& contender : contenders) {
    const auto rows = [&](const std::string& kind, auto make_loop) {
      for (const Path path : {Path::admit, Path::refuse}) {
        const std::string name = std::string(to_string(contender.strict.kind())) + kind + name_of(path);
        if (!report.wants(name)) continue;
        const Times times = race(name, make_loop(contender.for_path(path)), make_loop(bucket.for_path(path)), path);
        report.add({name, times.ours, times.other, times.ours / times.other, "x", at_most(contender.goal)});
      }
    };
    rows("/Limiter/", [&](const Algorithm& algorithm) { return lone(algorithm, contender.limiters); });
    rows("/KeyedLimiter/", [&](const Algorithm& algorithm) { return keyed(algorithm, stream); });
  }
}

}  // namespace weir::bench
