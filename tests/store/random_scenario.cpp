#include <algorithm>
#include <array>
#include <random>

#include "store/model.hpp"
#include "weir/bounds.hpp"

namespace weir::testing {
namespace {

using namespace std::chrono_literals;
using Kind = Algorithm::Kind;

constexpr std::size_t events_in_scenario = 120;
constexpr int kinds = 7;

class Generator {
 public:
  Generator(std::uint64_t seed, Mix mix) : random_(seed), seed_(seed), mix_(mix) {}

  Scenario generate() {
    scale_ = pick<Duration>({2ms, 1s, 1min, 240h});
    choose_limits();
    Model model(scenario_.limits);
    Duration now = 1'000'000'000s + Duration{between(0, 800'000'000'000'000)};
    Answer last;
    while (scenario_.events.size() < events_in_scenario) {
      now += gap(last);
      const Event event = event_at(now, last);
      last = model.apply(event);
      if (event.op == Op::acquire && last.ok) grants_.push_back(scenario_.events.size());
      scenario_.events.push_back(event);
    }
    return scenario_;
  }

 private:
  /// The standard distributions differ between libraries, and a seed should mean one scenario everywhere.
  std::int64_t between(std::int64_t low, std::int64_t high) {
    return low + static_cast<std::int64_t>(random_() % static_cast<std::uint64_t>(high - low + 1));
  }
  bool one_in(std::int64_t times) { return between(1, times) == 1; }
  template <class Value>
  Value pick(std::initializer_list<Value> values) {
    return values.begin()[between(0, std::ssize(values) - 1)];
  }
  Duration length() { return Duration{between(scale_.count() / 2, scale_.count() * 3)}; }

  Algorithm algorithm(Kind kind, bool may_queue) {
    const std::int64_t count = between(1, pick<std::int64_t>({3, 20, 1000, bounds::max_count / 4}));
    const Duration period = length();
    switch (kind) {
      case Kind::token_bucket:
        return token_bucket(count, period).burst(between(1, 3 * count));
      case Kind::leaky_bucket:
        return leaky_bucket(count, period).queue(may_queue ? between(0, 2 * count) : 0);
      case Kind::fixed_window:
        return fixed_window(count, period).align(pick({Align::clock, Align::first_request}));
      case Kind::sliding_window:
        return sliding_window(count, period).margin(one_in(2) ? 0s : length() / 4);
      case Kind::sliding_counter:
        return sliding_counter(count, std::chrono::ceil<std::chrono::milliseconds>(period));
      case Kind::warm_up:  // the model takes its steps one by one
        return warm_up(count % 1000 + 1, period).over(length());
      case Kind::concurrency:
        break;
    }
    return concurrency(count % 4 + 1).lease(period);
  }

  /// Seeds in a row give each algorithm a turn as the first limit, alone half of the time.
  void choose_limits() {
    std::vector<Kind> chosen{static_cast<Kind>(seed_ % kinds)};
    for (int more = pick({0, 0, 0, 1, 2, 3}); more > 0; --more)
      chosen.push_back(static_cast<Kind>(between(0, kinds - 1)));
    const bool may_queue = std::ranges::count(chosen, Kind::sliding_window) == 0;
    for (const Kind kind : chosen) {
      Limit limit{std::string(1, static_cast<char>('a' + scenario_.limits.size())), algorithm(kind, may_queue)};
      if (one_in(2)) limit.per = {"user"};
      scenario_.limits.push_back(limit);
    }
  }

  Duration gap(const Answer& last) {
    if (last.retry_after > 0s && one_in(2)) return last.retry_after - pick({0us, 1us});
    if (one_in(20)) return length();
    return pick<Duration>({0us, 0us, 1us, Duration{between(0, scale_.count() / 4)}});
  }

  std::int64_t cost(const Algorithm& limit, Op op) {
    const std::int64_t size = limit.size();
    if (limit.kind() == Kind::concurrency) return 1;
    if (one_in(30)) return size + 1;
    if (op == Op::settle && one_in(3)) return 0;
    return pick<std::int64_t>({1, between(1, size), between(1, size / 4 + 1), between(1, size / 4 + 1)});
  }

  Op operation() {
    if (grants_.empty() || !one_in(3)) return Op::acquire;
    if (mix_ == Mix::no_forgiveness) return Op::release;
    return pick({Op::peek, Op::peek, Op::charge, Op::release, Op::release, Op::settle, Op::settle, Op::settle,
                 Op::renew, Op::renew, Op::reload, pick({Op::reset, Op::pause})});
  }

  Event event_at(Duration now, const Answer& last) {
    if (last.retry_after > 0s && !one_in(3)) {
      Event retry = scenario_.events.back();
      retry.at = now;
      return retry;
    }
    Event event{.at = now, .op = operation(), .user = pick({"u", "u", "v"})};
    for (const Limit& limit : scenario_.limits) event.costs.push_back(cost(limit.algorithm, event.op));
    if (event.op == Op::pause || (event.op == Op::acquire && !one_in(3))) event.length = length();
    if ((event.op == Op::reset || event.op == Op::pause) && one_in(2)) event.user.clear();
    if (!grants_.empty()) event.grant = grants_[std::max<std::int64_t>(0, std::ssize(grants_) - between(1, 3))];
    for (std::size_t limit = 0; event.op == Op::settle && limit < event.costs.size(); ++limit) {
      // The model does not walk back along a warm-up's curve.
      if (scenario_.limits[limit].algorithm.kind() != Kind::warm_up) continue;
      event.costs[limit] = std::max(event.costs[limit], scenario_.events[event.grant].costs[limit]);
    }
    return event;
  }

  std::mt19937_64 random_;
  std::uint64_t seed_;
  Mix mix_;
  Duration scale_{};  ///< the limits' lengths are all near this, so that they interact
  Scenario scenario_;
  std::vector<std::size_t> grants_;
};

}  // namespace

Call call_for(const Event& event, const std::vector<Limit>& limits) {
  Call call;
  if (!event.user.empty()) call.attrs.emplace_back("user", event.user);
  if (event.op == Op::acquire) call.hold = event.length;
  for (std::size_t index = 0; index < limits.size(); ++index) {
    if (limits[index].algorithm.kind() != Kind::concurrency)
      call.costs.emplace_back(limits[index].name, event.costs[index]);
  }
  return call;
}

Scenario random_scenario(std::uint64_t seed, Mix mix) { return Generator(seed, mix).generate(); }

}  // namespace weir::testing
