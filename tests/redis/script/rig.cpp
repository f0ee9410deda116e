#include "redis/script/rig.hpp"

#include <hiredis/hiredis.h>

#include <stdexcept>

namespace weir::testing {
namespace {

void flatten(const redisReply& reply, std::vector<std::string>& texts) {
  if (reply.type == REDIS_REPLY_ERROR) throw std::runtime_error(reply.str);
  if (reply.type == REDIS_REPLY_ARRAY) {
    for (std::size_t index = 0; index < reply.elements; ++index) flatten(*reply.element[index], texts);
  } else if (reply.type == REDIS_REPLY_INTEGER) {
    texts.push_back(std::to_string(reply.integer));
  } else {
    texts.emplace_back(std::string_view(reply.str, reply.len));
  }
}

}  // namespace

Connection::Connection(const RedisServer& server) : context_(redisConnect("127.0.0.1", server.port()), redisFree) {
  redisSetTimeout(context_.get(), {.tv_sec = 60, .tv_usec = 0});
}

std::vector<std::string> Connection::list(const std::vector<std::string_view>& words) {
  std::vector<const char*> starts;
  std::vector<std::size_t> sizes;
  for (const std::string_view word : words) {
    starts.push_back(word.empty() ? "" : word.data());
    sizes.push_back(word.size());
  }
  redisAppendCommandArgv(context_.get(), static_cast<int>(words.size()), starts.data(), sizes.data());
  return next_message();
}

std::vector<std::string> Connection::next_message() {
  void* reply = nullptr;
  if (redisGetReply(context_.get(), &reply) != REDIS_OK) throw std::runtime_error(context_->errstr);
  const std::unique_ptr<void, void (*)(void*)> owned(reply, freeReplyObject);
  std::vector<std::string> texts;
  flatten(*static_cast<redisReply*>(reply), texts);
  return texts;
}

Node::Node(const RedisServer& server, ManualClock* clock, NodeId id, Duration timeout)
    : redis(server),
      time(clock),
      script(time, timeout, id, "node:"),
      digest_(redis.text({"SCRIPT", "LOAD", script.source()})) {}

std::string Node::send(const Call& call) {
  const std::string count = std::to_string(call.keys.size());
  std::vector<std::string_view> words{"EVALSHA", digest_, count};
  words.insert(words.end(), call.keys.begin(), call.keys.end());
  words.insert(words.end(), call.arguments.begin(), call.arguments.end());
  return redis.text(words);
}

int Node::run_all(const std::vector<Step*>& steps) {
  const std::vector<Parcel*> parcels(steps.begin(), steps.end());
  int calls = 0;
  for (std::span left(parcels); !left.empty(); ++calls) {
    const auto call = script.pack(left);
    if (call->unpack(send(*call))) left = left.subspan(call->parcels);
  }
  return calls;
}

Decide deciding(std::vector<Want> wants, Action action) {
  Decide step;
  step.action = action;
  step.wants = std::move(wants);
  return step;
}

Want want(const Target& target, std::int64_t cost) { return {target, cost}; }

Finish settling(const Want& charged, std::int64_t real) {
  Finish step;
  step.differences.push_back({charged, charged.receipt, charged.cost, real});
  return step;
}

Tenant tenant(std::uint64_t number) { return {{number, 7}, number % 2 == 1}; }

Decide leasing(const Target& slots, std::uint64_t holder, Duration life) {
  Decide step = deciding({{slots, 1, 0, micros(life)}});
  step.tenant = tenant(holder);
  return step;
}

Finish freeing(const Target& slots, std::uint64_t holder) {
  Finish step;
  step.tenant = tenant(holder);
  step.slots = {{slots.key}};
  return step;
}

Reset resetting(const Target& target) {
  Reset step;
  step.targets = {target};
  return step;
}

Pause pausing(const Target& target, Duration length) {
  Pause step;
  step.targets = {target};
  step.length = micros(length);
  return step;
}

Duration wait_of(const Decide& step) {
  const Want& first = step.wants.at(0);
  return Duration{first.reading.plan(first.rule->rule(), step.at, {first.cost, first.ahead, step.max_delay}).wait};
}

std::vector<Algorithm> hourly() {
  return {token_bucket(10, 1h),   leaky_bucket(10, 1h).queue(9), fixed_window(10, 1h),
          sliding_window(10, 1h), sliding_counter(10, 1h),       warm_up(10, 1h).over(1h)};
}

const ScriptRule* ScriptTest::rule(const Algorithm& algorithm, const RateHistory& history, Micros keep) {
  algorithm.validate();
  const detail::Rule& made = rules_.emplace_back(detail::RuleSpec{.algorithm = algorithm, .keep = keep});
  return &script_rules_.emplace_back(made, history);
}

Want ScriptTest::hold(const Target& which, std::int64_t cost) {
  Decide step = deciding({want(which, cost)});
  step.receipts = true;
  step.max_delay = never;
  step = node.run(step);
  EXPECT_TRUE(step.passed);
  return step.wants[0];
}

std::int64_t ScriptTest::remaining(const Target& which) {
  const Decide step = node.run(deciding({want(which)}, Action::peek));
  return step.wants[0].reading.standing(which.rule->rule(), step.at).remaining;
}

}  // namespace weir::testing
