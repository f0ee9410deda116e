#include "replay/simulation.hpp"

#include <algorithm>

#include "text/words.hpp"
#include "wire/answer.hpp"

namespace weir::replay {
namespace {

using wire::Op;

/// Nobody is waiting for an answer, and one that is missed ends the replay.
constexpr std::chrono::seconds least_timeout{10};

std::string choose_policy(const std::vector<Policy>& policies, std::string_view asked) {
  if (asked.empty()) return policies.size() == 1 ? policies.front().name : "";
  std::vector<std::string_view> names;
  for (const Policy& policy : policies) {
    if (policy.name == asked) return policy.name;
    names.emplace_back(policy.name);
  }
  throw UnknownPolicy("unknown policy " + detail::quote(asked) + detail::did_you_mean(asked, names));
}

Store open_scratch(std::string_view store, RedisOptions options, ManualClock& clock) {
  options.scratch = true;
  options.memory.clock = &clock;
  options.timeout = std::max<Duration>(options.timeout, least_timeout);
  return open_store(store, options);
}

}  // namespace

Simulation::Simulation(const Rules& rules, std::string_view policy, std::string_view store)
    : default_policy_(choose_policy(rules.policies, policy)),
      engine_(rules.policies, open_scratch(store, rules.redis, clock_)) {}

void Simulation::run(const Event& event, Summary& summary, std::string& answer) {
  const wire::Call call = decode(event);
  clock_.set(*event.at());
  if (call.op == Op::acquire) {
    acquire(call, summary, answer);
    return;
  }
  if (call.op == Op::peek) {
    wire::append_answer(answer, engine_.peek(call.request), {});
  } else {
    wire::append_ok(answer, apply(call));
  }
  ++summary.other;
}

wire::Call Simulation::decode(const Event& event) {
  event.unpack(fields_);
  wire::Call call = decoder_.decode_event(fields_);
  if (call.wait != Duration::zero()) throw BadRequest("a replay cannot \"wait\"; leave it out to decide at once");
  if (call.request.policy.empty() && !wire::takes_ticket(call.op)) {
    if (default_policy_.empty())
      throw BadRequest("the rules have several policies, so give \"policy\" or --policy");
    call.request.policy = default_policy_;
  }
  return call;
}

void Simulation::acquire(const wire::Call& call, Summary& summary, std::string& answer) {
  const Decision decision = engine_.decide(call.request);
  summary.count(call.request.policy, decision);
  wire::append_answer(answer, decision, decision.ticket() ? name_ticket(call, decision.ticket()) : "");
}

bool Simulation::apply(const wire::Call& call) {
  switch (call.op) {
    case Op::reset:
      return engine_.reset(call.selection());
    case Op::pause:
      return engine_.pause(call.selection(), call.length);
    case Op::renew:
      return engine_.renew(ticket_named(call.ticket));
    case Op::release: {
      const bool was_live = engine_.release(ticket_named(call.ticket), call.settlement());
      tickets_.erase(std::string(call.ticket));
      return was_live;
    }
    default:
      engine_.charge(call.request);
      return true;
  }
}

/// Real tickets are random, and two runs must print the same.
std::string Simulation::name_ticket(const wire::Call& call, Ticket ticket) {
  std::string name(call.as);
  if (name.empty() && !call.request.id.empty()) name.append("id:").append(call.request.id);  // as for its repeats
  if (name.empty()) return name.append("#").append(std::to_string(++unnamed_tickets_));
  return tickets_.insert_or_assign(std::move(name), ticket).first->first;
}

Ticket Simulation::ticket_named(std::string_view name) const {
  const auto found = tickets_.find(std::string(name));
  if (found != tickets_.end()) return found->second;
  if (name.starts_with('#')) throw BadRequest("a serial number is not kept; name the ticket with \"as\"");
  return {};
}

}  // namespace weir::replay
