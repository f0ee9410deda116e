#pragma once

#include <chrono>
#include <string>
#include <string_view>

#include "server/conversation.hpp"
#include "weir/engine.hpp"
#include "weir/rules.hpp"

namespace weir::fuzz {

/// Every algorithm, under short names that a fuzzer can find.
inline const Rules& rules() {
  static const Rules parsed = parse_rules(R"(
policies:
  a: {limits: {x: {token_bucket: 3/s, per: k, if_missing: share}, y: {sliding_window: 5/min}}, block: {k: no}}
  b: {limits: {x: {leaky_bucket: 1/s, queue: 2}}}
  c: {limits: {x: {concurrency: 1}, y: {fixed_window: 9/day}}}
  d: {limits: {x: {sliding_counter: 2/s, per: k}, y: {warm_up: 9/s, over: 3s}}}
routes:
  - {path: "/a/{k}", method: GET, policy: a}
  - {path: /d, policy: d, attrs: {k: cookie.c}}
  - {path: /w, policy: b, wait: 2s}
)");
  return parsed;
}

/// A fresh engine with those rules.
struct Setting {
  /// What a session answers to `input`, given in pieces, with time passing for its waiters at the end.
  std::string converse(const server::SessionFactory& sessions, std::string_view input, std::size_t piece) {
    testing::Conversation conversation(sessions);
    std::string answers = conversation.say(input, piece);
    for (int round = 0; round < 3; ++round) {
      clock.advance(std::chrono::seconds{1});
      conversation.end_delays();
      answers += conversation.say({});
    }
    conversation.session().interrupt(server::Session::Interruption::shutdown);
    return answers + conversation.say({});
  }

  ManualClock clock;
  Engine engine{rules().policies, MemoryStore({.clock = &clock})};
};

}  // namespace weir::fuzz
