// Steps that share a call get the answers that they would get one at a time.

#include <gmock/gmock.h>

#include <random>
#include <sstream>
#include <variant>

#include "redis/script/rig.hpp"

namespace weir::testing {
namespace {

using AnyStep = std::variant<Decide, Take, Finish, Renew, Reset, Pause>;

std::string result_of(const Decide& step) {
  std::ostringstream out;
  out << step.passed << step.spoiled << step.recalled.has_value();
  for (const Want& each : step.recalled ? std::vector<Want>{} : step.wants) {
    const detail::Rule& rule = each.rule->rule();
    const Standing standing = each.reading.standing(rule, step.at);
    const Ask ask{each.cost, each.ahead, step.max_delay};
    const Verdict verdict = step.action == Action::charge ? Verdict{} : each.reading.plan(rule, step.at, ask);
    out << " [" << standing.remaining << ' ' << standing.reset_after << ' ' << verdict.wait << ' ' << verdict.delay
        << ' ' << each.reading.paused_until << ' ' << each.reading.others_ahead << ']';
  }
  return out.str();
}
std::string result_of(const Take& step) { return std::to_string(step.taken); }
std::string result_of(const Renew& step) { return step.ok ? "renewed" : "lost"; }
std::string result_of(const Step& step) { return step.spoiled ? "spoiled" : "done"; }

/// The same seed gives the same steps, whatever the prefix of their keys.
class Traffic {
 public:
  Traffic(std::vector<std::vector<const ScriptRule*>> limits, unsigned seed, std::string prefix)
      : limits_(std::move(limits)), random_(seed), prefix_(std::move(prefix)), only_buckets_(seed % 2 == 0) {}

  std::vector<AnyStep> batch() {
    std::vector<AnyStep> steps;
    while (steps.size() < 40) {
      const bool again = !steps.empty() && below(2) == 0;
      AnyStep step = again ? steps[steps.size() - 1 - below(std::min<std::size_t>(steps.size(), 3))] : any_step();
      if (auto* decide = std::get_if<Decide>(&step)) decide->tenant = tenant(++tenants_);
      steps.push_back(std::move(step));
    }
    return steps;
  }

  void note(const Decide& step) {
    if (!step.passed || step.action != Action::acquire) return;
    Finish finish;
    finish.tenant = step.tenant;
    for (const Want& each : step.wants) {
      if (each.rule->rule().is_concurrency()) finish.slots.push_back({each.key});
      if (!each.receipt.empty()) finish.differences.push_back({each, each.receipt, each.cost, 0});
    }
    if (!finish.slots.empty() || step.receipts) unfinished_.push_back(finish);
  }

 private:
  std::size_t below(std::size_t count) { return random_() % count; }

  Target target(std::size_t limit) {
    return {limits_[limit][below(6) == 0 ? 1 : 0], prefix_ + std::to_string(limit) + (below(4) == 0 ? "a" : "b")};
  }
  Target any_target() { return target(below(only_buckets_ ? 3 : limits_.size())); }

  AnyStep any_step() {
    const std::size_t choice = below(only_buckets_ ? 200 : 40);
    if (choice == 0) return resetting(any_target());
    if (choice == 1) return pausing(any_target(), 1ms);
    if (choice == 2) {
      Take take;
      take.target = target(0);
      take.most = 3;
      return take;
    }
    return choice < 12 && !unfinished_.empty() ? follow_up() : any_decision();
  }

  AnyStep follow_up() {
    const Finish& finish =
        unfinished_[unfinished_.size() - 1 - below(std::min<std::size_t>(unfinished_.size(), 9))];
    if (below(3) > 0) return finish;
    Renew renew;
    renew.tenant = finish.tenant;
    renew.insist = below(2) == 0;
    for (const Finish::Slot& slot : finish.slots) renew.slots.push_back({slot.key, 700'000});
    return renew.slots.empty() ? AnyStep(finish) : renew;
  }

  Decide any_decision() {
    Decide step;
    const std::size_t kinds = only_buckets_ ? 3 : limits_.size();
    for (std::size_t limit = below(kinds); limit < kinds; limit += 1 + below(kinds)) {
      const auto life = static_cast<Micros>(1 + below(9)) * 100'000;
      const bool leased = limits_[limit][0]->rule().is_concurrency();
      step.wants.push_back({target(limit), !leased && below(4) == 0 ? 2 : 1, 0, leased ? life : 0});
    }
    if (below(8) == 0) step.action = below(3) == 0 ? Action::charge : Action::peek;
    step.max_delay = below(2) == 0 ? 400'000 : never;
    step.receipts = below(only_buckets_ ? 30 : 4) == 0;
    if (below(30) == 0) step.memo = Memo{prefix_ + "memo" + std::to_string(below(30)), "text"};
    return step;
  }

  std::vector<std::vector<const ScriptRule*>> limits_;
  std::mt19937_64 random_;
  std::string prefix_;
  bool only_buckets_;
  std::uint64_t tenants_ = 0;
  std::vector<Finish> unfinished_;
};

std::vector<std::string> results_of(Node& node, Traffic& traffic, bool together) {
  std::vector<AnyStep> batch = traffic.batch();
  std::vector<Step*> steps;
  steps.reserve(batch.size());
  for (AnyStep& any : batch) steps.push_back(std::visit([](Step& step) { return &step; }, any));
  if (together) node.run_all(steps);
  std::vector<std::string> results;
  for (std::size_t index = 0; index < batch.size(); ++index) {
    if (!together) node.run_all({steps[index]});
    results.push_back(std::visit([](const auto& step) { return result_of(step); }, batch[index]));
    if (const auto* decide = std::get_if<Decide>(&batch[index])) traffic.note(*decide);
  }
  return results;
}

class Batches : public ScriptTest {
 protected:
  std::int64_t calls_of(const std::string& command) {
    const std::string line = server.info("cmdstat_" + command);
    return line.empty() ? 0 : std::stoll(line.substr(line.find('=') + 1));
  }

  int run_all(std::vector<Decide>& batch) {
    std::vector<Step*> steps;
    steps.reserve(batch.size());
    for (Decide& step : batch) steps.push_back(&step);
    return node.run_all(steps);
  }
};

TEST_F(Batches, GiveTheAnswersOfLoneSteps) {
  const std::vector<std::vector<const ScriptRule*>> limits{
      {rule(token_bucket(21, 1s)), rule(token_bucket(33, 1s))},
      {rule(leaky_bucket(27, 1s).queue(20)), rule(leaky_bucket(27, 1s).queue(9))},
      {rule(token_bucket(70, 3s).burst(25)), rule(token_bucket(20'000'003, 200h).burst(20))},
      {rule(fixed_window(15, 1s)), rule(fixed_window(25, 1s))},
      {rule(sliding_window(15, 1s), {}, 2'000'000), rule(sliding_window(35, 2s))},
      {rule(sliding_counter(15, 1s)), rule(sliding_counter(25, 1s))},
      {rule(warm_up(30, 1s).over(1s)), rule(warm_up(70, 1s).over(2s))},
      {rule(concurrency(4)), rule(concurrency(6))}};
  for (unsigned seed = 0; seed < 10; ++seed) {
    Traffic batched(limits, seed, "batched" + std::to_string(seed));
    Traffic lone(limits, seed, "lone" + std::to_string(seed));
    for (int round = 0; round < 25; ++round) {
      clock.advance(round % 3 * 211ms);
      ASSERT_THAT(results_of(node, batched, true), ::testing::ElementsAreArray(results_of(node, lone, false)))
          << "seed " << seed << ", round " << round;
    }
  }
}

TEST_F(Batches, ReadAndWriteAHotKeyOnce) {
  for (const Algorithm& algorithm : {token_bucket(400, 1h), fixed_window(400, 1h)}) {
    node.redis.text({"FLUSHALL"});
    node.redis.text({"CONFIG", "RESETSTAT"});
    std::vector<Decide> batch(600, deciding({want(target(algorithm))}));
    EXPECT_EQ(run_all(batch), 1);
    EXPECT_EQ(std::ranges::count(batch, true, &Decide::passed), 400);
    EXPECT_TRUE(batch[399].passed);
    EXPECT_EQ(calls_of("get"), 1);
    EXPECT_EQ(calls_of("setex"), 1);
  }
}

TEST_F(Batches, AreSplitToKeepCallsShort) {
  for (const Algorithm& algorithm : {token_bucket(5000, 1h), sliding_window(5000, 1h)}) {
    const ScriptRule* limit = rule(algorithm);
    std::vector<Decide> batch;
    for (int key = 1; key <= 1000; ++key) batch.push_back(deciding({want({limit, std::to_string(key)}, key)}));
    node.redis.text({"FLUSHALL"});
    EXPECT_GE(run_all(batch), 4);
    EXPECT_EQ(std::ranges::count(batch, true, &Decide::passed), 1000);
    EXPECT_EQ(remaining({limit, "777"}), 5000 - 777);
  }
}

TEST_F(Batches, RepliesThatMakeNoSenseThrow) {
  Decide step = deciding({want(target(fixed_window(1, 1s)))});
  Parcel* const parcel = &step;
  const auto call = node.script.pack({&parcel, 1});
  const std::string reply = node.send(*call);
  for (std::size_t size = 0; size < reply.size(); ++size) EXPECT_ANY_THROW(call->unpack(reply.substr(0, size)));
  EXPECT_ANY_THROW(call->unpack(reply + "x"));
  EXPECT_TRUE(call->unpack(reply));
}

}  // namespace
}  // namespace weir::testing
