// Damages one value of the saved state in a real Redis, which tries the script's decoders and those of its replies.
// The input is which value, where in it, and the bytes to write there. With no bytes, it is cut short there.

#include <optional>

#include "fuzz/fuzz.hpp"
#include "redis/store/saved_state.hpp"
#include "redis/support/servers.hpp"
#include "weir/redis.hpp"

namespace {

using namespace weir;
using namespace weir::testing;
using Commands = std::vector<std::vector<std::string>>;

void fill(const RedisServer& server, const Commands& commands) {
  std::vector<std::string> call{"EVAL", R"(
    redis.call('FLUSHALL')
    local at = 1
    while ARGV[at] do
      redis.call(unpack(ARGV, at + 1, at + ARGV[at]))
      at = at + ARGV[at] + 1
    end)",
                                "0"};
  for (const auto& words : commands) {
    call.push_back(std::to_string(words.size()));
    call.insert(call.end(), words.begin(), words.end());
  }
  fuzz::require(server.command(call).at(0).empty(), "the state did not load");
}

/// Any answer will do, and any of weir's own errors.
void use(Engine& engine, ManualClock& clock, const Request& request) {
  try {
    static_cast<void>(engine.peek(request));
    Request repeat = request;
    repeat.hold = 1min;
    repeat.id = "first";
    const Ticket ticket = engine.decide(repeat).ticket();
    engine.renew(ticket);
    engine.release(ticket, {.cost = 0});
    engine.charge(request);
    clock.advance(7s);
    engine.release(engine.decide(request).ticket());
    engine.reset({request.policy, request.attrs});
  } catch (const Error&) {
    return;
  }
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  static const RedisServer server;
  static const Commands saved = commands_in("format-1.redis");
  if (size < 2) return 0;
  Commands commands = saved;
  std::vector<std::string>& damaged = commands[data[0] % commands.size()];
  std::string& value = damaged.back();
  value.replace(data[1] % value.size(), size == 2 ? value.size() : size - 2, fuzz::text(data + 2, size - 2));
  fill(server, commands);

  ManualClock clock{saved_at + 1s};
  const std::string& key = damaged.at(1);
  std::optional<RedisStore> store;
  try {
    store.emplace(
        server.url(),
        RedisOptions{.timeout = 30s, .memory = {.clock = &clock}, .log = [](Severity, std::string_view) {}});
  } catch (const StoreDown& error) {
    fuzz::require(std::string_view(error.what()).find(key) != std::string::npos, "a node did not name the key");
    return 0;
  }
  const std::vector<Policy> policies = saved_policies();
  Engine engine(policies, *store);
  const bool is_record = key.starts_with("weir:1:%");
  const std::string user = is_record ? "held" : key.substr(key.rfind(':') + 1);
  for (const Policy& policy : policies) {
    if (!is_record && !key.starts_with("weir:1:" + policy.name + ":")) continue;
    clock.set(saved_at + 1s);
    use(engine, clock, {policy.name, {{"user", user}}});
  }
  const Decision other = engine.decide({"token_bucket", {{"user", "another"}}});
  fuzz::require(other && !other.degraded(), "a damaged key affected a sound one");
  return 0;
}
