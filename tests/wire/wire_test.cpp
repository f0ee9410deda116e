#include <gtest/gtest.h>

#include <string>
#include <utility>
#include <vector>

#include "wire/answer.hpp"
#include "wire/call.hpp"
#include "wire/json_reader.hpp"

namespace weir::wire {
namespace {

using namespace std::chrono_literals;

std::string event_error(std::string_view json) {
  try {
    Decoder().decode_event(JsonReader().read_object(json));
  } catch (const BadRequest& error) {
    return error.what();
  }
  return "no error";
}

TEST(Wire, DecodesEveryFieldOfAnAcquire) {
  JsonReader reader;
  Decoder decoder;
  const Call& call = decoder.decode_event(reader.read_object(
      "\xEF\xBB\xBF"
      R"({"at": 1798900000.000001, "policy": "p", "cost": 3, "costs": {"tokens": 7}, "wait": "5s", "hold": "1min",
          "attrs": {"a": 42, "b": true, "c": null, "d\u00e9": "x\ny", "e": 123456789012345678901234567890},
          "priority": "High", "id": 9, "as": "A", "op": "acquire", "limit": null})"));

  std::string attrs;
  for (const auto& [name, value] : call.request.attrs) attrs.append(name).append("=").append(value).append(";");
  EXPECT_EQ(attrs, "a=42;b=true;dé=x\ny;e=123456789012345678901234567890;");
  EXPECT_EQ(call.at, "1798900000.000001");
  EXPECT_EQ(call.request.policy, "p");
  EXPECT_TRUE(call.request.cost == 3 && call.request.costs[0].limit == "tokens" && call.request.costs[0].cost == 7);
  EXPECT_TRUE(call.wait == 5s && call.request.hold == 1min && call.request.priority == Priority::high);
  EXPECT_TRUE(call.request.id == "9" && call.as == "A");

  const Call& next = decoder.decode_event(reader.read_object(R"({"op": "release", "ticket": "A", "cost": 0})"));
  EXPECT_TRUE(next.op == Op::release && next.ticket == "A" && next.settlement().cost == 0);
  EXPECT_TRUE(next.request.attrs.empty() && next.request.costs.empty() && next.at.empty());
}

TEST(Wire, AnErrorNamesItsCause) {
  const std::vector<std::pair<std::string, std::string>> cases{
      {R"({"cots": 1})", R"(did you mean "cost)"},
      {R"({"cost": 1, "cost": 1})", R"("cost" is given twice)"},
      {R"({"attrs": {"a": 1, "a": 1}})", R"(attribute "a" is given twice)"},
      {R"({"attrs": {"a": 1.5}})", R"(attribute "a" must be a string)"},
      {R"({"attrs": {"a": {"b": 1}}})", "not an object"},
      {R"({"attrs": [1]})", R"("attrs" must be an object)"},
      {R"({"costs": {"a": 0}})", "1 or more"},
      {R"({"op": "aquire"})", R"(did you mean "acquire")"},
      {R"({"priority": "hgih"})", R"(did you mean "high")"},
      {R"({"for": "1s"})", R"("for" does not apply to acquire)"},
      {R"({"op": "renew", "ticket": "A", "cost": 1})", R"("cost" does not apply to renew)"},
      {R"({"op": "reset", "limit": ""})", R"("limit" is empty)"},
      {R"({"op": "pause"})", R"(pause needs "for")"},
      {R"({"op": "release"})", R"(release needs "ticket")"},
      {R"({"wait": 5})", "wait: "},
      {R"({} {})", "invalid JSON"},
      {R"({"id": ")"
       "\xFF\"}",
       "invalid JSON"},
      {"", "invalid JSON"},
      {"null", "expected a JSON object"},
      {std::string(100'000, '['), "expected a JSON object"}};
  for (const auto& [json, cause] : cases) {
    EXPECT_NE(event_error(json).find(cause), std::string::npos) << json.substr(0, 80) << ": " << event_error(json);
  }
}

TEST(Wire, AnAnswerHasOnlyTheFieldsThatApply) {
  const LimitInfo limit{"a", Algorithm::Kind::token_bucket, 5, 1s};
  const std::vector<std::pair<detail::Ruling, std::string>> cases{
      {{}, R"({"allowed":true})"},
      {{.reason = Reason::blocked}, R"({"allowed":false,"reason":"blocked"})"},
      {{.reason = Reason::busy, .limit = &limit},
       R"({"allowed":false,"reason":"busy","limit":"a","remaining":0,"reset_after_ms":0})"},
      {{.reason = Reason::rate, .limit = &limit, .retry_after = 1001us, .reset_after = 1us},
       R"({"allowed":false,"reason":"rate","limit":"a","remaining":0,"retry_after_ms":2,"reset_after_ms":1})"},
      {{.paced = true, .limit = &limit, .remaining = 4},
       R"({"allowed":true,"limit":"a","remaining":4,"reset_after_ms":0,"delay_ms":0})"}};
  for (const auto& [ruling, json] : cases) {
    std::string out;
    append_answer(out, Decision(ruling), "");
    EXPECT_EQ(out, json);
  }
}

TEST(Wire, AnAnswerOfAnyLengthIsWhole) {
  for (std::size_t length = 1; length < 1100; ++length) {
    const std::string ticket(length, 't');
    std::string out = "[";
    append_answer(out, Decision(detail::Ruling{}), ticket, 1234567ms);
    ASSERT_EQ(out, R"([{"allowed":true,"ticket":")" + ticket + R"(","lease_ms":1234567})");
  }
}

TEST(Wire, AnyBytesMakeAValidString) {
  std::string out;
  append_string(out, "\"\\\n\x7F|é😀|\xFF|\xC0\x80|\xED\xA0\x80|\xE2\x82");
  EXPECT_EQ(out, "\"\\\"\\\\\\u000a\x7F|é😀|\\ufffd|\\ufffd\\ufffd|\\ufffd\\ufffd\\ufffd|\\ufffd\\ufffd\"");
}

}  // namespace
}  // namespace weir::wire
