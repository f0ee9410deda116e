#include "replay/simulation.hpp"

#include <algorithm>

#include "memory/memory_backend.hpp"
#include "replay/needs.hpp"
#include "replay/time_order.hpp"
#include "wire/answer.hpp"

namespace weir::replay {
namespace {

using wire::Op;

/// Nobody is waiting for an answer, and one that is missed ends the replay.
constexpr std::chrono::seconds least_timeout{10};
constexpr std::size_t unswept_bytes = std::size_t{1} << 20U;

Store open_scratch(std::string_view store, RedisOptions options, ManualClock& clock) {
  options.scratch = true;
  options.memory.clock = &clock;
  options.timeout = std::max<Duration>(options.timeout, least_timeout);
  Store opened = open_store(store, options);
  // Minutes pass in milliseconds here, and most clients are back within them: adding a key costs several decisions.
  if (auto* memory = dynamic_cast<detail::MemoryBackend*>(&opened.backend())) {
    memory->table().sweep_lazily(Duration{max_disorder}.count(), unswept_bytes);
  }
  return opened;
}

/// This machine's load says nothing of the recording's, and two runs must agree.
EngineOptions steady_options() {
  return {.count = false, .load = [] { return LoadMeter([] { return Load{.cpu = 0.5, .memory = 0.5}; }); }};
}

}  // namespace

Simulation::Simulation(const Rules& rules, std::unique_ptr<Caller> caller, std::string_view store)
    : caller_(std::move(caller)),
      engine_(caller_->policies(), open_scratch(store, rules.redis, clock_), steady_options()),
      tickets_(caller_->policies()),
      refusals_(caller_->policies()) {}

Verdict Simulation::run(const Event& event, std::string* answer) {
  const wire::Call* call = caller_->call_for(event);
  if (call == nullptr) {
    ++results_.allowed;
    ++results_.unrouted;
    if (answer != nullptr) wire::append_answer(*answer, Decision(detail::Ruling{}), {});
    return {.decided = true};
  }
  if (event.at != now_) move_clock(event);
  if (call->op == Op::acquire) return acquire(*call, answer);
  if (call->op == Op::peek) {
    const Decision decision = engine_.peek(call->request);
    if (answer != nullptr) wire::append_answer(*answer, decision, {});
  } else if (const bool ok = apply(*call); answer != nullptr) {
    wire::append_ok(*answer, ok);
  }
  ++results_.other;
  return {};
}

void Simulation::move_clock(const Event& event) {
  clock_.set(now_ = event.at);
  if (event.kind != Event::Kind::row || now_ != std::chrono::floor<std::chrono::seconds>(now_)) {
    grain_ = {};
  } else if (now_ != std::chrono::floor<std::chrono::minutes>(now_)) {
    grain_ = std::min(grain_, std::chrono::seconds{1});
  }
}

Verdict Simulation::acquire(const wire::Call& call, std::string* answer) {
  const Decision decision = engine_.decide(call.request);
  ++(decision ? results_.allowed : results_.refused);
  if (decision.delay() > Duration::zero()) ++results_.delayed;
  if (worth_waiting(decision, call.wait)) ++could_wait_;
  if (answer != nullptr || decision.ticket()) {
    const std::string ticket = decision.ticket() ? tickets_.add(call, decision, now_) : "";
    if (answer != nullptr) wire::append_answer(*answer, decision, ticket);
  }
  return {true, decision.shadowed(), refusals_.count(call.request, decision), &call.request};
}

Results Simulation::results() {
  Results results = results_;
  refusals_.summarise(results);
  results.notes = caller_->notes();
  if (now_ != Time{}) note_bunching(caller_->policies(), grain_, results);
  if (could_wait_ > 0) {
    results.notes.push_back(std::to_string(could_wait_) +
                            " of the refused would have queued for their route's wait, and some then passed; a "
                            "replay never waits");
  }
  return results;
}

bool Simulation::apply(const wire::Call& call) {
  switch (call.op) {
    case Op::reset:
      return engine_.reset(call.selection());
    case Op::pause:
      return engine_.pause(call.selection(), call.length);
    case Op::renew:
      tickets_.renew(call.ticket, now_);
      return engine_.renew(tickets_.find(call.ticket));
    case Op::release: {
      const bool was_live = engine_.release(tickets_.find(call.ticket), call.settlement());
      tickets_.erase(call.ticket);
      return was_live;
    }
    default:
      engine_.charge(call.request);
      return true;
  }
}

}  // namespace weir::replay
