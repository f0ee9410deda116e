// What must hold on any timeline, tried on seeded random ones.

#include <algorithm>
#include <functional>
#include <sstream>

#include "store/bound_checker.hpp"
#include "store/model.hpp"
#include "store/suite.hpp"

namespace weir::testing {

std::ostream& operator<<(std::ostream& out, const Answer& answer) {
  return out << (answer.ok ? "ok: " : "not ok: ")
             << Expected(answer.reason, answer.retry_after)
                    .by(answer.limit)
                    .leaving(answer.remaining)
                    .resetting_in(answer.reset_after)
                    .after(answer.delay);
}

namespace {

using Answers = std::vector<Answer>;
using Kind = Algorithm::Kind;

/// What the same scenario should not notice.
struct Variation {
  bool limits_reversed = false;
  std::chrono::milliseconds clock_offset{};  ///< of the wall clock from the monotonic one
};

Answer answer_of(const Decision& decision) {
  return {decision.allowed(),     decision.reason(),      decision.limit()->name, decision.remaining(),
          decision.retry_after(), decision.reset_after(), decision.delay()};
}

Answers play(const Scenario& scenario, const Variation& variation = {}) {
  std::vector<Limit> limits = scenario.limits;
  if (variation.limits_reversed) std::ranges::reverse(limits);
  Duration now = scenario.events.front().at;
  Timeline t(AnyStore::GetParam().make, {"p", limits}, Time{now - variation.clock_offset});
  t.clock().step_wall_clock(variation.clock_offset);

  Answers answers;
  std::vector<Ticket> tickets;
  for (const Event& event : scenario.events) {
    t.clock().advance(event.at - std::exchange(now, event.at));
    const Call call = call_for(event, scenario.limits);
    Answer& answer = answers.emplace_back();
    Ticket& ticket = tickets.emplace_back();
    if (event.op == Op::acquire || event.op == Op::peek) {
      const Decision decision = event.op == Op::acquire ? t.ask(call) : t.peek(call);
      answer = answer_of(decision);
      ticket = decision.ticket();
    }
    if (event.op == Op::charge) t.charge(call);
    if (event.op == Op::release) answer.ok = t.release(tickets[event.grant]);
    if (event.op == Op::settle) answer.ok = t.release(tickets[event.grant], {.costs = call.costs});
    if (event.op == Op::renew) answer.ok = t.renew(tickets[event.grant]);
    if (event.op == Op::reset) answer.ok = t.reset(call.attrs);
    if (event.op == Op::pause) answer.ok = t.pause(*event.length, call.attrs);
    if (event.op == Op::reload) t.reload(limits);
  }
  return answers;
}

/// The limits, and the last few events up to number `last`.
std::string story(const Scenario& scenario, std::size_t last) {
  static constexpr std::array names{"nothing", "acquire", "peek",  "charge", "release",
                                    "settle",  "renew",   "reset", "pause",  "reload"};
  std::ostringstream out;
  for (const Limit& limit : scenario.limits) {
    const Algorithm& algorithm = limit.algorithm;
    out << limit.name << ": " << to_string(algorithm.kind()) << ' ' << algorithm.count() << " in "
        << algorithm.period().length().count() << " us, size " << algorithm.size()
        << (limit.per.empty() ? "\n" : ", per user\n");
  }
  for (std::size_t index = last - std::min<std::size_t>(last, 8); index <= last; ++index) {
    const Event& event = scenario.events[index];
    out << '#' << index << " at " << event.at.count() << ' ' << names.at(static_cast<std::size_t>(event.op)) << " '"
        << event.user << "' " << ::testing::PrintToString(event.costs) << " for "
        << event.length.value_or(0s).count() << " us, ticket #" << event.grant << '\n';
  }
  return out.str();
}

void expect_same(const Scenario& scenario, const Answers& actual, const Answers& expected) {
  for (std::size_t index = 0; index < expected.size(); ++index) {
    ASSERT_EQ(actual[index], expected[index]) << story(scenario, index);
  }
}

std::uint64_t scaled(std::uint64_t count) { return AnyStore::GetParam().remote ? count / 5 : count; }

/// Stops at the first seed that fails.
void for_scenarios(std::uint64_t count, Mix mix, const std::function<void(Scenario&, Answers&)>& check) {
  for (std::uint64_t seed = 0; seed < scaled(count) && !::testing::Test::HasFailure(); ++seed) {
    SCOPED_TRACE("seed " + std::to_string(seed));
    Scenario scenario = random_scenario(seed, mix);
    Answers answers = play(scenario);
    check(scenario, answers);
  }
}

TEST_P(AnyStore, AnswersAgreeWithTheModel) {
  for_scenarios(280, Mix::every_operation, [](const Scenario& scenario, const Answers& answers) {
    Model model(scenario.limits);
    Answers expected;
    for (const Event& event : scenario.events) expected.push_back(model.apply(event));
    expect_same(scenario, answers, expected);
  });
}

TEST_P(AnyStore, RefusalsPeeksAndReloadsChangeNoLaterAnswer) {
  for_scenarios(70, Mix::every_operation, [](Scenario& scenario, Answers& answers) {
    for (std::size_t index = 0; index < answers.size(); ++index) {
      Op& op = scenario.events[index].op;
      if (op != Op::peek && op != Op::reload && answers[index].ok) continue;
      op = Op::nothing;
      answers[index] = {};
    }
    expect_same(scenario, play(scenario), answers);
  });
}

TEST_P(AnyStore, RetryPassesOnTimeAndNotATickEarlier) {
  std::uint64_t retries = 0;
  for_scenarios(70, Mix::every_operation, [&](Scenario& scenario, const Answers& answers) {
    for (std::size_t length = answers.size(); length > 0; length -= 12) {
      const Duration wait = answers[length - 1].retry_after;
      if (wait == 0s) continue;
      scenario.events.resize(length);
      for (const Duration gap : {wait - 1us, 1us}) scenario.events.emplace_back(scenario.events.back()).at += gap;
      const Answers retried = play(scenario);
      ASSERT_EQ(retried[length].retry_after, 1us) << story(scenario, length);
      // No one can say when a slot will be free.
      ASSERT_TRUE(retried.back().ok || retried.back().reason == Reason::busy) << story(scenario, length + 1);
      ++retries;
    }
  });
  EXPECT_GT(retries, scaled(100));
}

TEST_P(AnyStore, OrderOfLimitsChangesOnlyWhichIsNamed) {
  const auto unnamed = [](Answers answers) {
    for (Answer& answer : answers) {
      answer.limit.clear();
      answer.reset_after = {};
      if (!answer.ok) answer.remaining = 0;
    }
    return answers;
  };
  for_scenarios(70, Mix::every_operation, [&](const Scenario& scenario, const Answers& answers) {
    expect_same(scenario, unnamed(play(scenario, {.limits_reversed = true})), unnamed(answers));
  });
}

TEST_P(AnyStore, OriginOfTheMonotonicClockChangesNoAnswer) {
  for_scenarios(70, Mix::every_operation, [](const Scenario& scenario, const Answers& answers) {
    for (const auto offset : {999'999'987'653ms, -12'345'677ms}) {
      expect_same(scenario, play(scenario, {.clock_offset = offset}), answers);
    }
  });
}

TEST_P(AnyStore, ReleasingAgainChangesNothing) {
  for_scenarios(70, Mix::every_operation, [](const Scenario& scenario, const Answers& answers) {
    Scenario doubled{scenario.limits, {}};
    Answers expected;
    for (std::size_t index = 0; index < answers.size(); ++index) {
      Event event = scenario.events[index];
      event.grant *= 2;
      doubled.events.push_back(event);
      event.op = event.op == Op::release || event.op == Op::settle ? Op::settle : Op::nothing;
      doubled.events.push_back(event);
      expected.insert(expected.end(), {answers[index], {.ok = event.op == Op::nothing}});
    }
    expect_same(doubled, play(doubled), expected);
  });
}

std::vector<Admission> admissions(const Scenario& scenario, const Answers& answers, std::size_t limit,
                                  std::string_view user) {
  const Duration lease = scenario.limits[limit].algorithm.options().lease.value_or(0s);
  std::vector<Admission> history;
  for (std::size_t index = 0; index < answers.size(); ++index) {
    const Event& event = scenario.events[index];
    if (event.op != Op::acquire || !answers[index].ok) continue;
    if (!scenario.limits[limit].per.empty() && event.user != user) continue;
    const Duration went = event.at + answers[index].delay;
    Duration ended = went + event.length.value_or(lease);
    for (const Event& other : scenario.events) {
      if (other.op == Op::release && other.grant == index) ended = std::min(ended, other.at);
    }
    history.push_back({event.at, event.costs[limit], went, ended});
  }
  return history;
}

TEST_P(AnyStore, NoHistoryBreaksItsAlgorithmsBound) {
  std::size_t checked = 0;
  for_scenarios(140, Mix::no_forgiveness, [&](const Scenario& scenario, const Answers& answers) {
    const auto leaks = [](const Limit& limit) { return limit.algorithm.kind() == Kind::leaky_bucket; };
    for (std::size_t index = 0; index < scenario.limits.size(); ++index) {
      const Limit& limit = scenario.limits[index];
      const bool sets_the_pace = leaks(limit) && std::ranges::count_if(scenario.limits, leaks) == 1;
      for (const char* user : {"u", "v"}) {
        const auto history = admissions(scenario, answers, index, user);
        ASSERT_TRUE(within_bound(limit.algorithm, history)) << limit.name << " of\n" << story(scenario, 0);
        ASSERT_TRUE(!sets_the_pace || evenly_spaced(limit.algorithm, history)) << story(scenario, 0);
        checked += history.size();
      }
    }
  });
  EXPECT_GT(checked, scaled(5000));
}

TEST(BoundChecker, CatchesOneCallTooMany) {
  const auto calls_at = [](std::initializer_list<Duration> times) {
    std::vector<Admission> history;
    for (const Duration time : times) history.push_back({time, 1, time, time + 1s});
    return history;
  };
  for (const Algorithm& algorithm : {token_bucket(1, 1s), leaky_bucket(1, 1s), fixed_window(1, 1s),
                                     fixed_window(1, 1s).align(Align::first_request), sliding_window(1, 1s),
                                     sliding_counter(1, 500ms), warm_up(1, 1s).over(1s), concurrency(1)}) {
    EXPECT_TRUE(within_bound(algorithm, calls_at({5s, 6s}))) << to_string(algorithm.kind());
    EXPECT_FALSE(within_bound(algorithm, calls_at({5s, 6s - 1us}))) << to_string(algorithm.kind());
  }
  EXPECT_FALSE(evenly_spaced(leaky_bucket(1, 1s).queue(5), calls_at({5s, 5900ms})));
}

}  // namespace
}  // namespace weir::testing
