// The suite on a real Redis and a real Cluster, and each of them step by step beside memory.

#include <deque>
#include <random>

#include "redis/support/servers.hpp"
#include "store/scenario.hpp"
#include "store/suite.hpp"
#include "weir/redis.hpp"

namespace weir::testing {
namespace {

template <class Deployment>
Store make_store(ManualClock& clock) {
  static const Deployment deployment;
  return RedisStore(deployment.url(), {.timeout = 1min, .scratch = true, .memory = {.clock = &clock}});
}

/// Does the same to two stores, with what the model leaves out: ids, permits, overrides, and new numbers.
class Lockstep {
 public:
  Lockstep(MakeStore make, std::uint64_t seed)
      : random_(seed), scenario_(random_scenario(seed, Mix::every_operation)) {
    for (Limit& limit : scenario_.limits) {
      if (one_in(3)) limit.overrides = {{{{"plan", {"gold"}}}, scaled(limit.algorithm, 7)}};
      if (one_in(5)) limit.scope = Scope::node;
    }
    const Time start{scenario_.events.front().at};
    sides_.emplace_back([](ManualClock& clock) -> Store { return MemoryStore({.clock = &clock}); }, scenario_,
                        start);
    sides_.emplace_back(make, scenario_, start);
  }

  void run() {
    for (std::size_t index = 0; index < scenario_.events.size(); ++index) {
      Event event = scenario_.events[index];
      if (event.op == Op::reload) change_numbers();
      if (event.op == Op::settle && one_in(2)) event.costs.assign(event.costs.size(), 0);
      const Twist twist{one_in(3), one_in(8), one_in(8)};
      const std::string in_memory = sides_[0].play(event, twist, scenario_.limits);
      ASSERT_EQ(sides_[1].play(event, twist, scenario_.limits), in_memory) << "event " << index;
    }
  }

 private:
  struct Twist {
    bool gold;
    bool with_id;
    bool as_permit;
  };

  struct Side {
    Side(MakeStore make, const Scenario& scenario, Time start) : t(make, {"p", scenario.limits}, start) {}

    std::string play(const Event& event, Twist twist, const std::vector<Limit>& limits) {
      t.at(event.at);
      tickets.emplace_back();
      Call call = call_for(event, limits);
      if (twist.gold && !event.user.empty()) call.attrs.emplace_back("plan", "gold");
      if (twist.with_id && !twist.as_permit) call.id = "same";
      if (event.op == Op::acquire) return twist.as_permit ? take_permit(call) : take_ticket(call);
      if (event.op == Op::peek) return ::testing::PrintToString(t.peek(call));
      if (event.op == Op::charge) t.charge(call);
      if (event.op == Op::reload) t.reload(limits);
      if (event.op == Op::release && !permits.empty()) permits.pop_front();
      const bool ok = (event.op == Op::release && t.release(tickets[event.grant])) ||
                      (event.op == Op::settle && t.release(tickets[event.grant], {.costs = call.costs})) ||
                      (event.op == Op::renew && t.renew(tickets[event.grant])) ||
                      (event.op == Op::reset && t.reset(call.attrs)) ||
                      (event.op == Op::pause && t.pause(*event.length, call.attrs));
      return ok ? "ok" : "";
    }

    std::string take_ticket(const Call& call) {
      const Decision decision = t.ask(call);
      tickets.back() = decision.ticket();
      return ::testing::PrintToString(decision) + (decision.ticket() ? " with a ticket" : "");
    }

    std::string take_permit(const Call& call) {
      permits.push_back(t.engine().try_acquire({"p", call.attrs, call.cost, call.costs, call.hold}));
      return ::testing::PrintToString(static_cast<const Decision&>(permits.back()));
    }

    Timeline t;
    std::vector<Ticket> tickets;
    std::deque<Permit> permits;
  };

  bool one_in(std::uint64_t times) { return random_() % times == 0; }

  /// Some sevenths of the count are taken off, which keeps every number in range.
  Algorithm scaled(const Algorithm& base, std::int64_t parts) {
    const std::int64_t count = base.count() - base.count() / parts * static_cast<std::int64_t>(1 + random_() % 3);
    return Algorithm(base.kind(), count, base.period()).inheriting(base);
  }

  void change_numbers() {
    Limit& limit = scenario_.limits[random_() % scenario_.limits.size()];
    // A bucket in Redis names only its rate, so it cannot follow one of two overrides that have the same.
    if (limit.overrides.empty()) limit.algorithm = scaled(limit.algorithm, 7);
  }

  std::mt19937_64 random_;
  Scenario scenario_;
  std::deque<Side> sides_;
};

class SharedStore : public AnyStore {};

TEST_P(SharedStore, AnswersAsMemoryDoes) {
  for (std::uint64_t seed = 1000; seed < 1140 && !HasFailure(); ++seed) {
    SCOPED_TRACE("seed " + std::to_string(seed));
    Lockstep(GetParam().make, seed).run();
  }
}

const auto on_redis = ::testing::Values(StoreUnderTest{"redis", make_store<RedisServer>, true});
const auto on_cluster = ::testing::Values(StoreUnderTest{"cluster", make_store<RedisCluster>, true});

}  // namespace

INSTANTIATE_TEST_SUITE_P(On_redis, AnyStore, on_redis);
INSTANTIATE_TEST_SUITE_P(On_redis, SharedStore, on_redis);
INSTANTIATE_TEST_SUITE_P(On_cluster, AnyStore, on_cluster);
INSTANTIATE_TEST_SUITE_P(On_cluster, SharedStore, on_cluster);

}  // namespace weir::testing
