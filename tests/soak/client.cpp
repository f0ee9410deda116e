// A program on weir::redis for the soak. Each line that it is sent on loopback becomes one call of the library.
//
//   soak_client RULES WEIGHT

#include <netinet/in.h>
#include <sys/socket.h>

#include <chrono>
#include <cstdio>
#include <iostream>
#include <memory>
#include <sstream>
#include <string>
#include <system_error>
#include <thread>
#include <weir/redis.hpp>
#include <weir/rules.hpp>
#include <weir/weir.hpp>

namespace {

using std::chrono::milliseconds;

struct Program {
  std::string rules_file;
  weir::RedisStore store;
  weir::Engine engine;
};

/// One connection's calls, on a thread of its own. It holds one permit at a time.
class Caller {
 public:
  explicit Caller(Program& program) : program_(program) {}

  /// The reply is JSON, with the names that the server uses.
  std::string answer(const std::string& line) {
    std::istringstream words(line);
    std::string verb;
    words >> verb;
    if (verb == "permit" || verb == "decide") return acquire(words, verb == "permit");
    if (verb == "release" || verb == "renew") return finish(words, verb == "release");
    if (verb == "reload") program_.engine.reload(weir::load_rules(program_.rules_file).policies);
    return overview();
  }

 private:
  std::string acquire(std::istream& words, bool as_permit) {
    std::string policy;
    std::string key;
    std::string id;
    std::int64_t cost = 0;
    std::int64_t wait = 0;
    std::int64_t hold = 0;
    words >> policy >> key >> cost >> wait >> hold >> id;
    weir::Request request{.policy = policy, .attrs = {{"k", key}}, .cost = cost, .id = id};
    if (hold > 0) request.hold = milliseconds{hold};
    if (!as_permit) {
      const weir::Decision decision = program_.engine.decide(request);
      return text_of(decision, decision.ticket().text());
    }
    permit_ =
        wait > 0 ? program_.engine.acquire(request, milliseconds{wait}) : program_.engine.try_acquire(request);
    return text_of(permit_, "permit");
  }

  std::string finish(std::istream& words, bool release) {
    std::string ticket;
    weir::Settlement settlement;
    words >> ticket;
    if (std::int64_t cost = 0; words >> cost) settlement.cost = cost;
    bool ok = true;
    if (ticket == "permit") {
      permit_.release();
    } else {
      const weir::Ticket parsed = weir::Ticket::parse(ticket);
      ok = release ? program_.engine.release(parsed, settlement) : program_.engine.renew(parsed);
    }
    return ok ? R"({"ok":true})" : R"({"ok":false})";
  }

  static std::string text_of(const weir::Decision& decision, const std::string& ticket) {
    std::ostringstream json;
    json << std::boolalpha << R"({"allowed":)" << decision.allowed() << R"(,"degraded":)" << decision.degraded()
         << R"(,"reason":")" << to_string(decision.reason()) << R"(","ticket":")" << ticket << R"(","limit":")"
         << (decision.limit() == nullptr ? "" : decision.limit()->name) << "\"}";
    return json.str();
  }

  [[nodiscard]] std::string overview() const {
    const weir::RedisStats stats = program_.store.stats();
    std::ostringstream json;
    json << std::boolalpha << R"({"store":{"connected":)" << stats.connected << R"(,"calls":)" << stats.calls
         << R"(,"errors":)" << stats.errors << R"(,"degraded":)" << stats.degraded << R"(},"nodes":[)";
    for (const weir::RedisNode& node : program_.store.nodes()) {
      if (node.self) json << R"({"self":true,"share":)" << node.share << '}';
    }
    json << "]}";
    return json.str();
  }

  Program& program_;
  weir::Permit permit_;
};

void converse(Program& program, int connection) {
  const std::unique_ptr<FILE, int (*)(FILE*)> lines(fdopen(connection, "r"), fclose);
  Caller caller(program);
  for (std::string line(256, '\0');
       std::fgets(line.data(), static_cast<int>(line.size()), lines.get()) != nullptr;) {
    std::string reply;
    try {
      reply = caller.answer(line.substr(0, line.find('\n')));
    } catch (const weir::StoreDown&) {
      reply = R"({"detail":"Redis is away"})";
    }
    reply += '\n';
    send(connection, reply.data(), reply.size(), MSG_NOSIGNAL);
  }
}

int checked(int result) {
  if (result < 0) throw std::system_error(errno, std::generic_category());
  return result;
}

int listen_on_loopback() {
  const int listener = checked(socket(AF_INET, SOCK_STREAM, 0));
  sockaddr_in address{.sin_family = AF_INET, .sin_port = 0, .sin_addr = {htonl(INADDR_LOOPBACK)}, .sin_zero{}};
  auto* any = reinterpret_cast<sockaddr*>(&address);
  socklen_t size = sizeof address;
  checked(bind(listener, any, size));
  checked(listen(listener, SOMAXCONN));
  checked(getsockname(listener, any, &size));
  std::cerr << "lines listening on 127.0.0.1:" + std::to_string(ntohs(address.sin_port)) + "\n";
  return listener;
}

}  // namespace

int main(int argc, char** argv) {
  if (argc != 3) return 64;
  try {
    weir::Rules rules = weir::load_rules(argv[1]);
    rules.redis.weight = static_cast<std::uint32_t>(std::stoul(argv[2]));
    const weir::RedisStore store{rules.store, rules.redis};
    Program program{argv[1], store, weir::Engine{rules.policies, store}};
    const int listener = listen_on_loopback();
    for (;;) std::thread(converse, std::ref(program), checked(accept(listener, nullptr, nullptr))).detach();
  } catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return 69;
  }
}
