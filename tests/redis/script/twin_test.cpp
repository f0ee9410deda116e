// Each kernel's Lua against the memory store's Account, on seeded timelines with extreme numbers.

#include <algorithm>
#include <cmath>
#include <random>

#include "engine/hasher.hpp"
#include "memory/account.hpp"
#include "redis/script/rig.hpp"
#include "weir/error.hpp"

namespace weir::testing {
namespace {

using Kind = Algorithm::Kind;
using detail::Account;
using detail::Rule;

/// One key, under a limit and an override, in Redis and in memory.
class Twins {
 public:
  Twins(Node& node, ManualClock& clock, Kind kind, unsigned seed)
      : node_(node), clock_(clock), kind_(kind), random_(seed), key_(std::to_string(seed)) {
    clock_.set(Time{Duration{one_in(4) ? 0 : up_to(micros(bounds::max_time))}});
    period_ = any_period();
    reload();
  }
  Twins(const Twins&) = delete;
  Twins& operator=(const Twins&) = delete;
  ~Twins() { detail::free_box(detail::form_of(rules_[0]->kernel), cell_); }

  /// Makes the log dense from here on, starting with some entries at once.
  void crowd(const Algorithm& algorithm, int entries) {
    keep_ = 0;
    adopt({algorithm, sliding_window(algorithm.count(), 2 * algorithm.period().length())});
    crowded_ = true;
    for (int entry = 0; entry < entries; ++entry) {
      clock_.advance(7us);
      Decide step = deciding({want({&script_rules_.back(), key_})});
      step.receipts = entry % 10 == 0;
      check(node_.run(step), *rules_[1]);
    }
  }

  void take_a_turn() {
    const std::int64_t choice = up_to(99);
    latest_time_ = std::max(latest_time_, node_.time.now());
    // A bucket written after a reload's time is taken to have missed it, so none comes while the clock is behind.
    if (choice < 2 && !crowded_ && node_.time.now() == latest_time_) return reload();
    if (choice < 40) return move_clock();
    if (choice < 55 && !grants_.empty()) return settle();
    decide();
  }

 private:
  struct Grant {
    Want want;
    Micros mark;
  };

  std::int64_t up_to(std::int64_t most) { return std::uniform_int_distribution<std::int64_t>(0, most)(random_); }
  bool one_in(int chances) { return up_to(chances - 1) == 0; }
  /// From 1 to `most`, with each length of number as likely as another, and `most` itself often.
  std::int64_t any_size(std::int64_t most) {
    if (most <= 1 || one_in(8)) return std::max<std::int64_t>(most, 1);
    return 1 + up_to((most - 1) >> up_to(std::bit_width(static_cast<std::uint64_t>(most))));
  }

  Duration any_period() {
    const Duration period{999 + any_size(micros(bounds::max_period) - 999)};
    return kind_ == Kind::sliding_counter || one_in(2) ? std::chrono::floor<std::chrono::milliseconds>(period)
                                                       : period;
  }

  Algorithm any_algorithm() {
    for (;;) {
      const bool keeps_period = kind_ == Kind::fixed_window || kind_ == Kind::sliding_counter || one_in(2);
      Algorithm made(kind_, one_in(20) ? 0 : any_size(bounds::max_count), keeps_period ? period_ : any_period());
      if (kind_ == Kind::token_bucket && one_in(2)) made = made.burst(any_size(bounds::max_count));
      if (kind_ == Kind::leaky_bucket) made = made.queue(any_size(bounds::max_count) - 1);
      if (kind_ == Kind::fixed_window && one_in(3)) made = made.align(Align::first_request);
      if (kind_ == Kind::warm_up) made = made.over(any_period());
      try {
        made.validate();
        return made;
      } catch (const InvalidRule&) {
        continue;
      }
    }
  }

  /// A stored bucket names only its rate, so the script cannot tell apart two rules that share one.
  bool repeats_a_rate(const Algorithm& algorithm) {
    const auto rate = detail::make_kernel(algorithm, 0);
    const auto* bucket = std::get_if<detail::Bucket>(&rate);
    if (bucket == nullptr) return false;
    const std::pair both(bucket->ticks_per_micro, bucket->ticks_per_permit);
    const bool seen = std::ranges::count(rates_, both) > 0;
    rates_.push_back(both);
    return seen;
  }

  void reload() {
    std::vector<Algorithm> algorithms;
    for (int tries = 0; algorithms.size() < 2; ++tries) {
      const Algorithm algorithm = any_algorithm();
      if (algorithm.count() > 0 ? !repeats_a_rate(algorithm) : tries == 0 && !is_bucket())
        algorithms.push_back(algorithm);
    }
    adopt(algorithms);
  }

  [[nodiscard]] bool is_bucket() const { return kind_ == Kind::token_bucket || kind_ == Kind::leaky_bucket; }

  void adopt(const std::vector<Algorithm>& algorithms) {
    // Redis honours a longer memory for a while after a reload, so here it never shortens.
    for (const Algorithm& algorithm : algorithms) keep_ = std::max(keep_, detail::effective_period(algorithm));
    const std::vector<detail::RuleSpec> specs{{.algorithm = algorithms[0], .keep = keep_},
                                              {.condition = 1, .algorithm = algorithms[1], .keep = keep_}};
    const std::vector<const Rule*> old = std::exchange(rules_, book_.adopt(specs, hasher_, node_.time).rules);
    history_.in_force.clear();
    for (std::size_t index = 0; index < 2 && is_bucket(); ++index) {
      history_.in_force.push_back(std::get<detail::Bucket>(rules_[index]->kernel));
      if (old.empty()) continue;
      history_.changes.push_back(
          {node_.time.now(), std::get<detail::Bucket>(old[index]->kernel), history_.in_force.back()});
    }
    for (const Rule* rule : rules_) script_rules_.emplace_back(*rule, history_);
    last_reload_ = node_.time.now();
  }

  void move_clock() {
    const Micros period = detail::effective_period(rules_[0]->spec.algorithm);
    Micros step = any_size(crowded_ ? period / (one_in(100) ? 20 : 300) : 2 * period);
    if (!crowded_ && one_in(3) && last_wait_ < never) step = last_wait_ - up_to(1);
    if (one_in(15)) step = -step;
    const Micros earliest = history_.changes.empty() ? 0 : last_reload_;
    clock_.set(Time{Duration{std::clamp(node_.time.now() + step, earliest, micros(bounds::max_time))}});
    if (one_in(40)) clock_.step_wall_clock(std::chrono::milliseconds{up_to(period / 500) - period / 1000});
  }

  Account account(const Rule& rule) { return {rule, cell_, node_.time.read(), &book_}; }

  void expect_standing(const Standing& found, const Rule& rule) {
    const Standing expected = account(rule).standing();
    EXPECT_EQ(found.remaining, expected.remaining);
    EXPECT_EQ(found.reset_after, expected.reset_after);
  }

  void decide() {
    const ScriptRule& chosen = script_rules_[script_rules_.size() - (one_in(5) ? 1 : 2)];
    const Rule& rule = chosen.rule();
    Decide step = deciding({want({&chosen, key_}, any_size(crowded_     ? 3
                                                           : one_in(20) ? bounds::max_count
                                                                        : rule.size))});
    if (one_in(8)) step.action = one_in(2) ? Action::peek : Action::charge;
    if (crowded_ && one_in(10)) step = deciding({want({&chosen, key_}, any_size(rule.size))}, Action::peek);
    if (one_in(6)) step.wants[0].ahead = any_size(3 * rule.size);
    if (!one_in(3)) step.max_delay = one_in(2) ? never : any_size(micros(bounds::max_refill));
    step.receipts = one_in(3);

    std::vector<Decide> copies(one_in(4) ? 1 + up_to(5) : 1, step);
    std::vector<Step*> steps;
    Pause nothing = pausing(step.wants[0], 0s);
    if (one_in(2)) steps.push_back(&nothing);  // after which no decision on the key is plain
    for (Decide& copy : copies) steps.push_back(&copy);
    node_.run_all(steps);
    for (const Decide& copy : copies) check(copy, rule);
  }

  void check(const Decide& step, const Rule& rule) {
    const Want& asked = step.wants[0];
    expect_standing(asked.reading.standing(rule, step.at), rule);
    bool passes = step.action == Action::charge;
    if (!passes && asked.cost <= rule.size) {
      const Ask ask{asked.cost, asked.ahead, step.max_delay};
      const Verdict expected = account(rule).plan(ask);
      const Verdict found = asked.reading.plan(rule, step.at, ask);
      EXPECT_EQ(found.wait, expected.wait);
      EXPECT_EQ(found.delay, expected.delay);
      passes = expected.wait == 0;
      last_wait_ = expected.wait;
    }
    ASSERT_EQ(step.passed, passes);
    if (!passes || step.action == Action::peek) return;
    const Micros mark = account(rule).commit(asked.cost);
    expect_standing(asked.reading.standing_after(rule, step.at, asked.cost), rule);
    if (step.receipts) grants_.push_back({asked, mark});
  }

  void settle() {
    const auto chosen = grants_.end() - any_size(static_cast<std::int64_t>(grants_.size()));
    Grant grant = *chosen;
    grants_.erase(chosen);
    const Rule& charger = grant.want.rule->rule();
    const Rule& rule = charger.latest();
    grant.want.rule = &script_rules_[script_rules_.size() - (&rule == rules_[0] ? 2 : 1)];
    const std::int64_t cost = grant.want.cost;
    const std::int64_t real = one_in(2) ? 0 : any_size(std::min(2 * cost, bounds::max_count));
    EXPECT_TRUE(node_.run(settling(grant.want, real)).ok);
    if (real > cost) account(rule).commit(real - cost);
    if (real < cost) account(rule).refund({cost, cost - real, grant.mark}, charger);
  }

  Node& node_;
  ManualClock& clock_;
  Kind kind_;
  std::mt19937_64 random_;
  std::string key_;
  Duration period_{};
  Micros keep_ = 0;
  Micros last_wait_ = 0;
  Micros last_reload_ = 0;
  Micros latest_time_ = 0;
  bool crowded_ = false;

  detail::Hasher hasher_;
  detail::RuleBook book_;
  detail::Cell cell_{};
  std::vector<const Rule*> rules_;
  std::vector<std::pair<std::uint64_t, std::uint64_t>> rates_;
  RateHistory history_;
  std::deque<ScriptRule> script_rules_;
  std::vector<Grant> grants_;
};

class Twin : public ScriptTest, public ::testing::WithParamInterface<Kind> {};

TEST_P(Twin, GivesTheKernelsAnswers) {
  const unsigned first_seed = 1000 * ::testing::UnitTest::GetInstance()->random_seed() * GTEST_FLAG_GET(shuffle);
  for (unsigned seed = first_seed; seed < first_seed + 80 && !HasFailure(); ++seed) {
    Twins twins(node, clock, GetParam(), seed);
    for (int turn = 0; turn < 120 && !HasFailure(); ++turn) {
      SCOPED_TRACE("seed " + std::to_string(seed) + ", turn " + std::to_string(turn));
      twins.take_a_turn();
    }
  }
}

TEST_F(ScriptTest, DeepLogGivesTheKernelsAnswers) {
  for (const std::int64_t size : {700, 100'000}) {
    Twins twins(node, clock, Kind::sliding_window, static_cast<unsigned>(size));
    twins.crowd(sliding_window(size, 1s), size > 1000 ? 10'200 : 0);
    for (int turn = 0; turn < 5000 && !HasFailure(); ++turn) twins.take_a_turn();
  }
}

INSTANTIATE_TEST_SUITE_P(Kernels, Twin,
                         ::testing::Values(Kind::token_bucket, Kind::leaky_bucket, Kind::fixed_window,
                                           Kind::sliding_window, Kind::sliding_counter, Kind::warm_up),
                         [](const auto& each) { return std::string(to_string(each.param)); });

}  // namespace
}  // namespace weir::testing
