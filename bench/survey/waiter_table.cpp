// Ten thousand waiters, on a manual clock.

#include <algorithm>
#include <deque>
#include <random>
#include <stdexcept>

#include "manual_scheduler.hpp"
#include "survey/survey.hpp"

namespace weir::bench {
namespace {

using Call = testing::ManualScheduler::Call;

enum class Front : std::uint8_t { limiter, keyed_limiter, engine, engine_with_total };

struct Crowd {
  Front front;
  Kind kind;
  bool own_keys;
};

/// A limit of 7 in 70 ms, used up, and those who wait for it. Through an engine they have all three priorities.
class Queue {
 public:
  Queue(Crowd crowd, std::size_t waiters) : crowd_(crowd), waiters_(waiters) {
    for (std::size_t index = 0; index < (crowd.own_keys ? waiters : 1); ++index) {
      while (Permit permit = try_key(Key(index).text())) held_.push_back(std::move(permit));
    }
  }

  double join() {
    const double time = time_each(waiters_, [&] {
      for (std::size_t index = 0; index < waiters_; ++index)
        calls_.push_back(&scheduler_.start(acquisition(index)));
    });
    if (!scheduler_.ended.empty()) throw std::logic_error("a waiter did not have to wait");
    return time;
  }

  double try_beside() {
    return time_each(waiters_, [&] {
      for (std::size_t index = 0; index < waiters_; ++index) try_key(Key(crowd_.own_keys ? index : 0).text());
    });
  }

  /// On a thousand keys for which nobody waits.
  std::optional<double> try_elsewhere() {
    if (crowd_.front == Front::limiter || crowd_.front == Front::engine_with_total) return std::nullopt;
    const auto try_all = [&](std::size_t tries) {
      for (std::size_t index = 0; index < tries; ++index) try_key(Key(waiters_ + index % 1000).text());
    };
    try_all(1000);
    return time_each(waiters_, [&] { try_all(waiters_); });
  }

  std::optional<double> reload() {
    if (crowd_.front < Front::engine) return std::nullopt;
    return time_each(waiters_, [&] {
      engine_.reload({policy()});
      scheduler_.run();
    });
  }

  double grant() {
    held_.clear();
    return time_each(waiters_, [&] {
      for (std::size_t served = 0; served < waiters_;) {
        scheduler_.advance(10ms);
        for (; served < scheduler_.ended.size(); ++served) scheduler_.ended[served]->permit->release();
      }
    });
  }

  double cancel() {
    std::ranges::shuffle(calls_, std::mt19937_64());
    return time_each(waiters_, [&] {
      for (Call* call : calls_) {
        call->pending = {};
        scheduler_.run();
      }
    });
  }

 private:
  [[nodiscard]] Algorithm algorithm() const { return algorithm_of(crowd_.kind, 7, 70ms); }
  [[nodiscard]] Policy policy() const {
    Policy policy = per_user(algorithm());
    // Room to use up each key at the start, and then for one waiter in each step of the clock.
    if (crowd_.front == Front::engine_with_total)
      policy.limits.push_back({"total", token_bucket(1, 10ms).burst(7 * static_cast<std::int64_t>(waiters_))});
    return policy;
  }

  Permit try_key(std::string_view key) {
    if (crowd_.front == Front::limiter) return limiter_.try_acquire();
    return crowd_.front == Front::keyed_limiter ? keyed_.try_acquire(key) : engine_.try_acquire(request_for(key));
  }

  Acquisition acquisition(std::size_t index) {
    const Key key(crowd_.own_keys ? index : 0);
    if (crowd_.front == Front::limiter) return limiter_.async_acquire(1h);
    if (crowd_.front == Front::keyed_limiter) return keyed_.async_acquire(key.text(), 1h);
    Request request = request_for(key.text());
    request.priority = static_cast<Priority>(index % 3);
    return engine_.async_acquire(request, 1h);
  }

  Crowd crowd_;
  std::size_t waiters_;
  ManualClock clock_{Time{24h * 20'000}};
  Limiter limiter_{algorithm(), clock_};
  KeyedLimiter keyed_{algorithm(), clock_};
  Engine engine_{{policy()}, MemoryStore({.clock = &clock_})};
  std::deque<Permit> held_;
  testing::ManualScheduler scheduler_{clock_};
  std::vector<Call*> calls_;
};

Table::Figures figures_with(Crowd crowd, std::size_t waiters) {
  Queue served(crowd, waiters);
  Queue cancelled(crowd, waiters);
  cancelled.join();
  return {served.join(),   served.try_beside(), served.try_elsewhere(),
          served.reload(), served.grant(),      cancelled.cancel()};
}

Table::Figures waiter_figures(Crowd crowd) {
  const auto sum = [](const Table::Figures& figures) {
    double total = 0;
    for (const std::optional<double>& figure : figures) total += figure.value_or(0);
    return total;
  };
  Table::Figures figures = figures_with(crowd, 10'000);
  figures.emplace_back(sum(figures) / sum(figures_with(crowd, 1'000)));
  return figures;
}

}  // namespace

void waiter_table(const Report& choice) {
  Table table(choice, "10,000 waiters",
              {"Queue", "A try on their key", "On another key", "Reload", "Grant", "Cancel", "To 1,000 waiters"});
  const auto row = [&](const std::string& name, Crowd crowd) {
    table.add(name + label_of(crowd.kind), [&] { return waiter_figures(crowd); });
  };
  row("`Limiter`: ", {Front::limiter, Kind::token_bucket, false});
  row("`KeyedLimiter`, a key each: ", {Front::keyed_limiter, Kind::token_bucket, true});
  for (const Kind kind : all_kinds) row("`Engine`, one key: ", {Front::engine, kind, false});
  for (const Kind kind : all_kinds) row("`Engine`, a key each: ", {Front::engine, kind, true});
  row("`Engine`, a key each and a total: ", {Front::engine_with_total, Kind::token_bucket, true});
}

}  // namespace weir::bench
