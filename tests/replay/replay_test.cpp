#include "replay/replay.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <initializer_list>
#include <random>
#include <sstream>
#include <string>
#include <utility>
#include <vector>

#include "replay/input/epoch.hpp"
#include "replay/text_bytes.hpp"
#include "replay/time_order.hpp"

namespace weir::replay {
namespace {

using testing::IsSubstring;
using LineNumbers = std::vector<std::int64_t>;

struct Result {
  Summary summary;
  std::vector<std::string> answers;
  std::string problems;
};

Result replay(const std::string& policies, const std::string& events, std::string_view policy = {}) {
  Recording recording(bytes_in(events), {});
  std::stringstream decisions;
  Result result;
  const auto complain = [&](const std::string& problem) { result.problems += problem + '\n'; };
  const Options options{.policy = policy, .origin = "f", .decisions = &decisions, .complain = complain};
  result.summary = run(parse_rules("policies: {" + policies + "}"), recording, options);
  for (std::string line; std::getline(decisions, line);) result.answers.push_back(line);
  return result;
}

/// Each step is an event and a part of its answer.
Result expect_answers(const std::string& policies, std::initializer_list<std::pair<const char*, const char*>> steps,
                      std::string_view policy = {}) {
  std::string events;
  for (const auto& [event, answer] : steps) events.append(event).append("\n");
  Result result = replay(policies, events, policy);
  EXPECT_EQ(result.answers.size(), steps.size());
  for (std::size_t i = 0; const auto& [event, answer] : steps) {
    EXPECT_PRED_FORMAT2(IsSubstring, answer, result.answers.at(i++)) << event;
  }
  return result;
}

/// The lines of events at these times, in the order in which they run. A late one is negative.
LineNumbers order_of(const std::vector<std::int64_t>& micros, std::size_t max_bytes = max_held_bytes) {
  LineNumbers lines;
  TimeOrder order(
      [&](const Event& event) { lines.push_back(event.kind == Event::Kind::row ? event.line : -event.line); },
      max_bytes);
  for (std::int64_t line = 0; const std::int64_t at : micros)
    order.add({Event::Kind::row, ++line, Time{Duration{at}}});
  order.finish();
  return lines;
}

constexpr const char* hourly = "p: {limits: {a: {token_bucket: 2/h}}}";

TEST(Replay, TimesAreExactToTheMicrosecond) {
  const std::initializer_list<std::pair<const char*, std::int64_t>> cases{
      {"0", 0},
      {"1.5", 1'500'000},
      {"1798900000.000001", 1'798'900'000'000'001},
      {"1e-05", 10},
      {"1.7989E+9", 1'798'900'000'000'000},
      {"0.30000000000000004", 300'000},
      {"0.7999999999999999", 800'000},
      {"1e-300", 0},
      {"3800000000", 3'800'000'000'000'000}};
  for (const auto& [text, micros] : cases)
    EXPECT_EQ(parse_seconds(text).time_since_epoch().count(), micros) << text;
  for (const char* text :
       {"", "-1", "1e", "1.2.3", "true", "2027-01-02", "3800000000.000001", "1e300", "1e99999"}) {
    EXPECT_THROW(parse_seconds(text), BadRequest) << text;
  }
}

TEST(Replay, RunsEveryOperation) {
  const Result result = expect_answers(
      "p: {limits: {a: {fixed_window: 10/h, per: user}}}",
      {{R"({"at": 0, "attrs": {"user": "u"}, "cost": 6, "hold": "1min", "as": "A"})", R"("ticket":"A")"},
       {R"({"at": 50, "op": "renew", "ticket": "A"})", R"({"ok":true})"},
       {R"({"at": 100, "op": "release", "ticket": "A", "costs": {"a": 1}, "outcome": "failed"})", R"({"ok":true})"},
       {R"({"at": 100, "op": "release", "ticket": "A"})", R"({"ok":false})"},
       {R"({"at": 100, "op": "renew", "ticket": "never granted"})", R"({"ok":false})"},
       {R"({"at": 100, "op": "charge", "attrs": {"user": "u"}, "cost": 9})", R"({"ok":true})"},
       {R"({"at": 100, "op": "peek", "attrs": {"user": "u"}})", R"("retry_after_ms":3500000)"},
       {R"({"at": 100, "op": "reset", "attrs": {"user": "u"}, "limit": "a"})", R"({"ok":true})"},
       {R"({"at": 100, "op": "pause", "attrs": {"user": "u"}, "for": "5s"})", R"({"ok":true})"},
       {R"({"at": 104, "attrs": {"user": "u"}})", R"("reason":"paused")"},
       {R"({"at": 105, "attrs": {"user": "u"}})", R"("remaining":9)"}});
  EXPECT_EQ(result.problems, "");
  const std::string json = summary_json(result.summary);
  EXPECT_TRUE(json.starts_with(R"({"requests":3,"allowed":2,"refused":1,"other":8,"skipped":0,)")) << json;
  EXPECT_PRED_FORMAT2(IsSubstring, R"("refusals":[{"policy":"p","limit":"a","reason":"paused","count":1}])", json);
}

TEST(Replay, TicketsPrintTheSameOnEveryRun) {
  expect_answers("p: {limits: {a: {concurrency: 4}}}",
                 {{R"({"at": 0})", R"("ticket":"#1")"},
                  {R"({"at": 0})", R"("ticket":"#2")"},
                  {R"({"at": 0, "id": "x"})", R"("ticket":"id:x")"},
                  {R"({"at": 1, "id": "x"})", R"("ticket":"id:x")"},
                  {R"({"at": 1, "as": "A"})", R"("ticket":"A")"},
                  {R"({"at": 1, "as": "A"})", R"("reason":"busy")"},
                  {R"({"at": 2, "op": "release", "ticket": "id:x"})", R"({"ok":true})"},
                  {R"({"at": 2, "op": "release", "ticket": "#1"})", "name the ticket"},
                  {R"({"at": 2, "op": "release", "ticket": "A"})", R"({"ok":true})"}});
}

TEST(Replay, ABadLineIsAnsweredInItsPlaceAndChargesNothing) {
  const Result result = expect_answers(hourly, {{R"({"at": 1})", R"("remaining":1)"},
                                                {R"({"at": 1, "cost")", "invalid JSON"},
                                                {R"({"cost": 1})", R"(needs \"at\")"},
                                                {R"({"at": 1798900000000})", "not milliseconds"},
                                                {R"({"at": 1, "cost": 0})", R"("line":5})"},
                                                {R"({"at": 1, "policy": "q"})", "unknown policy"},
                                                {R"({"at": 1, "wait": "1s"})", R"(cannot \"wait\")"},
                                                {R"({"at": 1})", R"("allowed":true)"}});
  EXPECT_EQ(result.summary.results.skipped, 6);
  EXPECT_EQ(result.summary.results.requests(), 2);
  EXPECT_PRED_FORMAT2(IsSubstring, "\nf:3: an event needs", result.problems);
}

TEST(Replay, AnEventsOwnPolicyBeatsTheDefault) {
  const std::string two = "p: {limits: {a: {token_bucket: 1/s}}}, q: {limits: {b: {token_bucket: 1/s}}}";
  expect_answers(two, {{R"({"at": 0})", "--policy"}});
  expect_answers(two, {{R"({"at": 0})", R"("limit":"b")"}, {R"({"at": 0, "policy": "p"})", R"("limit":"a")"}}, "q");
}

TEST(Replay, ReadsAFileAsEditorsSaveIt) {
  const Result saved = replay(hourly, "\xEF\xBB\xBF{\"at\": 0}\r\n\r\n  \n{\"at\": \"1\"}\r\n{\"at\": 2}");
  EXPECT_EQ(saved.answers, replay(hourly, "{\"at\": 0}\n{\"at\": 1}\n{\"at\": 2}\n").answers);
  EXPECT_EQ(saved.summary.results.requests(), 3);
  EXPECT_PRED_FORMAT2(IsSubstring, "UTF-16", replay(hourly, std::string("{\0}\0", 4)).problems);
}

TEST(Replay, OnlyTheOverlongLineIsSkipped) {
  std::string longest = R"({"at": 0})";
  longest.resize(max_line_bytes, ' ');
  const Result result = replay(hourly, longest + "\n" + longest + " \n" + longest);
  EXPECT_EQ(result.summary.results.allowed, 2);
  EXPECT_TRUE(result.problems.starts_with("f:2: the line is longer than 1 MiB\n")) << result.problems;
}

TEST(Replay, ReportsOnlyTheFirstBadLinesButCountsAll) {
  std::string events;
  for (int i = 0; i < 500; ++i) events += "?\n";
  const Result result = replay(hourly, events);
  EXPECT_EQ(result.answers.size(), 500U);
  EXPECT_EQ(std::ranges::count(result.problems, '\n'), max_reported_lines + 1);
  EXPECT_PRED_FORMAT2(IsSubstring, "500 skipped", result.problems);
}

TEST(Replay, ALineMayBeExactlyFiveMinutesOutOfOrder) {
  EXPECT_EQ(order_of({100, 300'000'100, 100, 99, 300'000'100}), (LineNumbers{1, 3, 2, -4, 5}));
  const Result result = replay(hourly, "{\"at\": 301}\n{\"at\": 0}\n");
  EXPECT_EQ(result.summary.late, 1);
  EXPECT_EQ(result.summary.results.skipped, 1);
  EXPECT_PRED_FORMAT2(IsSubstring, "f:2: late: it is more than 5 minutes behind line 1", result.problems);
}

TEST(Replay, ReorderingIsAStableSort) {
  std::mt19937 random(1);
  std::vector<std::int64_t> micros;
  LineNumbers sorted;
  for (std::int64_t line = 1; line <= 3000; ++line) {
    micros.push_back((line + static_cast<std::int64_t>(random() % 1201)) * 250'000);
    sorted.push_back(line);
  }
  std::ranges::sort(sorted, {}, [&](std::int64_t line) { return std::pair(micros[line - 1], line); });
  EXPECT_EQ(order_of(micros), sorted);
}

TEST(Replay, ALongRunOfLateLinesIsNotHeld) {
  std::int64_t passed_on = 0;
  TimeOrder order([&](const Event& /*event*/) { ++passed_on; });
  order.add({Event::Kind::row, 1, Time{2 * max_disorder}});
  for (std::int64_t i = 0; i < max_held_unrunnable; ++i) order.add({Event::Kind::row, i + 2, Time{}});
  EXPECT_EQ(passed_on, max_held_unrunnable);
  order.finish();
  EXPECT_EQ(passed_on, order.late() + 1);
}

TEST(Replay, OutOfMemoryForReorderingTimeStillNeverGoesBack) {
  EXPECT_EQ(order_of({1, 3, 2, 3, 4}, 1), (LineNumbers{1, 2, -3, 4, 5}));
}

}  // namespace
}  // namespace weir::replay
