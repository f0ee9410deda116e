#include "server/resp/resp_session.hpp"

#include <gtest/gtest.h>

#include "server/conversation.hpp"
#include "weir/rules.hpp"

namespace weir::testing {
namespace {

using namespace std::chrono_literals;
using State = server::Session::State;

constexpr std::string_view rules = R"(
policies:
  api: {limits: {calls: {token_bucket: 2/s, per: user}, tokens: {sliding_window: 100/min}}, exempt: {user: root}}
  slot: {limits: {db: {concurrency: 1, lease: 10s}}}
  drip: {limits: {pace: {leaky_bucket: 1/s, queue: 1}}}
)";

/// The lines of some replies, without their lengths and type letters.
std::string plain(std::string_view replies) {
  std::string words;
  while (!replies.empty()) {
    std::string_view line = replies.substr(0, replies.find("\r\n"));
    replies.remove_prefix(line.size() + 2);
    if (line == "$-1") line = "nil";
    if (line.starts_with('*') || line.starts_with('$')) continue;
    if (line.starts_with(':') || line.starts_with('+')) line.remove_prefix(1);
    words.append(words.empty() ? "" : " ").append(line);
  }
  return words;
}

class Resp : public ::testing::Test {
 protected:
  std::string ask(const std::string& command) { return plain(client.say(command + "\r\n")); }
  std::string ticket_from(const std::string& command) {
    const std::string reply = ask(command);
    return reply.substr(reply.rfind(' ') + 1);
  }
  std::unique_ptr<Conversation> connect() { return std::make_unique<Conversation>(sessions); }

  ManualClock clock;
  Engine engine{parse_rules(rules).policies, MemoryStore({.clock = &clock})};
  server::SessionFactory sessions = server::resp::sessions(engine, nullptr);
  Conversation client{sessions};
};

TEST_F(Resp, ThrottleAnswersAsRedisCellDoes) {
  struct Step {
    Duration at;
    int quantity;
    const char* reply;
  };
  for (const auto& [at, quantity, reply] : std::initializer_list<Step>{{0s, 6, "1 5 5 -1 0"},
                                                                       {0s, 1, "0 5 4 -1 1"},
                                                                       {0s, 1, "0 5 3 -1 2"},
                                                                       {0s, 1, "0 5 2 -1 3"},
                                                                       {0s, 1, "0 5 1 -1 4"},
                                                                       {0s, 1, "0 5 0 -1 5"},
                                                                       {0s, 1, "1 5 0 1 5"},
                                                                       {3s, 1, "0 5 2 -1 3"},
                                                                       {3100ms, 1, "0 5 1 -1 4"},
                                                                       {4s, 1, "0 5 1 -1 4"},
                                                                       {8s, 1, "0 5 4 -1 1"},
                                                                       {9500ms, 1, "0 5 4 -1 1"},
                                                                       {9500ms, 0, "0 5 4 -1 1"},
                                                                       {9500ms, 2, "0 5 2 -1 3"},
                                                                       {9500ms, 5, "1 5 2 3 3"},
                                                                       {9500ms, 6, "1 5 2 -1 3"}}) {
    clock.set(Time{at});
    EXPECT_EQ(ask("CL.THROTTLE k 4 1 1 " + std::to_string(quantity)), reply) << at.count() << " " << quantity;
  }
  EXPECT_EQ(ask("CL.THROTTLE user123 15 30 60"), "0 16 15 -1 2");
  EXPECT_EQ(ask("cl.throttle one 0 1 2 1"), "0 1 0 -1 2");
  EXPECT_EQ(ask("cl.throttle one 0 1 2 1"), "1 1 0 2 2");
  clock.advance(2s);
  EXPECT_EQ(ask("cl.throttle one 0 1 2 1"), "0 1 0 -1 2");
}

TEST_F(Resp, ThrottleRoundsUpFromAMillisecond) {
  ask("CL.THROTTLE k 0 1 3");
  clock.advance(999ms);
  EXPECT_EQ(ask("CL.THROTTLE k 0 1 3"), "1 1 0 3 3");
  clock.advance(100us);
  EXPECT_EQ(ask("CL.THROTTLE k 0 1 3"), "1 1 0 2 2");
}

TEST_F(Resp, ThrottlePeeksRefundsAndForgets) {
  EXPECT_EQ(ask("CL.THROTTLE k 4 1 1 0"), "0 5 5 -1 0");
  EXPECT_EQ(ask("CL.THROTTLE k 4 1 1 5"), "0 5 0 -1 5");
  EXPECT_EQ(ask("CL.THROTTLE k 4 1 1 0"), "0 5 0 -1 5");
  EXPECT_EQ(ask("CL.THROTTLE k 4 1 1 -2"), "0 5 2 -1 3");
  EXPECT_EQ(ask("SELECT 1\nCL.THROTTLE k 4 1 1 0\nDEL k\nSELECT 0"), "OK 0 5 5 -1 0 0 OK");
  EXPECT_EQ(ask("DEL k unused k"), "1");
  EXPECT_EQ(ask("CL.THROTTLE k 4 1 1"), "0 5 4 -1 1");
  EXPECT_EQ(ask("CL.THROTTLE k 4 1 1 -100"), "0 5 5 -1 0");
  EXPECT_EQ(ask("CL.THROTTLE closed -1 1 1"), "1 0 0 -1 0");
}

TEST_F(Resp, ThrottleKeepsStateAtHighRates) {
  EXPECT_EQ(ask("CL.THROTTLE k 1 5000000 1"), "0 2 1 -1 0");
  EXPECT_EQ(ask("CL.THROTTLE k 1 5000000 1"), "0 2 0 -1 0");
  EXPECT_EQ(ask("CL.THROTTLE k 1 5000000 1"), "1 2 0 0 0");
}

TEST_F(Resp, BadCommandsGetACauseAndChargeNothing) {
  for (const auto& [command, start] : std::initializer_list<std::pair<std::string, std::string>>{
           {"CL.THROTTLE k 4 1", "-Cell error: Usage: cl.throttle <key>"},
           {"CL.THROTTLE k 4 0 1", "-Cell error: Zero rates are not supported"},
           {"CL.THROTTLE k 4 1 0", "-Cell error: Zero rates are not supported"},
           {"CL.THROTTLE k 4 1000000001 1", "-Cell error: Zero rates are not supported"},
           {"CL.THROTTLE k 4 1 1.5", "-Cell error: Couldn't parse as integer"},
           {"CL.THROTTLE k 9223372036854775807 1 1", "-Cell error: max_burst must"},
           {"CL.THROTTLE k 4 -1 1", "-Cell error: count must"},
           {"CL.THROTTLE k 4 1 9223372036854775807", "-Cell error: period must"},
           {"CL.THROTTLE k 4 1 1 -9223372036854775808", "-Cell error: quantity must"},
           {"CL.THROTTLE k 999999 1 86400", "-Cell error: this bucket would take more than 10 years"},
           {"CL.THROTTLE " + std::string(4097, 'k') + " 4 1 1", "-Cell error: a key may be"},
           {"WEIR.ACQUIRE", "-ERR wrong number of arguments for 'weir.acquire'"},
           {"WEIR.ACQUIRE apo", "-ERR unknown policy"},
           {"WEIR.ACQUIRE api user 1", "-ERR unknown option \"user\"; attributes follow ATTRS"},
           {"WEIR.ACQUIRE api ATTRS user", "-ERR \"user\" has no value"},
           {"WEIR.ACQUIRE api ATTRS user 1 COST 0", "-ERR cost must be 1 or more"},
           {"WEIR.ACQUIRE api ATTRS user 1 WAIT -1", "-ERR wait: "},
           {"WEIR.ACQUIRE api ATTRS user 1 FOR 5", "-ERR \"for\" does not apply to acquire"},
           {"WEIR.PAUSE api", "-ERR pause needs \"for\""},
           {"GET k", "-ERR unknown command \"GET\""},
           {"HELLO 4", "-NOPROTO"},
           {"SELECT 16", "-ERR DB index is out of range"},
           {"EXEC", "-ERR EXEC without MULTI"}}) {
    EXPECT_EQ(ask(command).substr(0, start.size()), start) << command;
  }
  EXPECT_EQ(ask("CL.THROTTLE k 4 1 1 0\nWEIR.ACQUIRE api ATTRS user 1"), "0 5 5 -1 0 1 1 0 500 calls nil nil");
}

TEST_F(Resp, EveryOperationHasACommand) {
  EXPECT_EQ(ask("weir.acquire api attrs user 1 cost 2 priority high id x"), "1 0 0 1000 calls nil nil");
  EXPECT_EQ(ask("WEIR.ACQUIRE api COST 2 PRIORITY high ID x ATTRS user 1"), "1 0 0 1000 calls nil nil");
  EXPECT_EQ(ask("WEIR.PEEK api ATTRS user 1"), "0 0 500 1000 calls rate nil");
  EXPECT_EQ(ask("WEIR.PEEK api COST 3 ATTRS user 2"), "0 2 -1 0 calls never nil");
  EXPECT_EQ(ask("WEIR.ACQUIRE api ATTRS user root"), "1 -1 0 0 nil nil nil");
  EXPECT_EQ(ask("WEIR.RESET api ATTRS user 1\nWEIR.RESET api LIMIT tokens"), "1 1");

  const std::string ticket = ticket_from("WEIR.ACQUIRE api HOLD 1000 COSTS tokens 100 ATTRS user 1");
  clock.advance(900ms);
  EXPECT_EQ(ask("WEIR.RENEW " + ticket), "1");
  clock.advance(900ms);
  EXPECT_EQ(ask("WEIR.RELEASE " + ticket + " COSTS tokens 60 OUTCOME failed"), "1");
  EXPECT_EQ(ask("WEIR.RELEASE " + ticket), "0");
  EXPECT_EQ(ask("WEIR.CHARGE api COSTS tokens 39 ATTRS user 1"), "1");
  EXPECT_EQ(ask("WEIR.ACQUIRE api ATTRS user 1"), "1 0 0 60000 tokens nil nil");

  EXPECT_EQ(ask("WEIR.PAUSE slot FOR 1.5s"), "1");
  EXPECT_EQ(ask("WEIR.ACQUIRE slot"), "0 0 1500 1500 db paused nil");
}

TEST_F(Resp, AWaitOrADelayHoldsBackLaterCommands) {
  ask("WEIR.ACQUIRE api COST 2 ATTRS user 1");
  EXPECT_EQ(ask("MULTI\nWEIR.ACQUIRE api WAIT 600 ATTRS user 1\nECHO inside\nEXEC\nPING"), "OK QUEUED QUEUED");
  clock.advance(500ms);
  EXPECT_EQ(ask(""), "1 0 0 1000 calls nil nil inside PONG");

  ask("WEIR.ACQUIRE drip");
  EXPECT_EQ(ask("WEIR.ACQUIRE drip\nPING"), "");
  client.end_delays();
  EXPECT_EQ(ask(""), "1 0 0 2000 pace nil nil PONG");
}

TEST_F(Resp, ATicketThatIsNeverSentIsReleased) {
  connect()->say("WEIR.ACQUIRE slot\n");
  auto second = connect();
  EXPECT_EQ(plain(second->say("WEIR.ACQUIRE slot\n")).front(), '1');
  second->session().on_sent();
  second.reset();
  EXPECT_EQ(ask("WEIR.ACQUIRE slot"), "0 0 -1 0 db busy nil");
}

TEST_F(Resp, ATransactionRunsOnlyAtExec) {
  EXPECT_EQ(ask("MULTI\nCL.THROTTLE k 4 1 1\nDISCARD"), "OK QUEUED OK");
  EXPECT_EQ(ask("MULTI\nCL.THROTTLE k 4 1 1\nECHO\nEXEC"),
            "OK QUEUED -ERR wrong number of arguments for 'echo' command "
            "-EXECABORT Transaction discarded because of previous errors.");
  EXPECT_EQ(client.say("MULTI\nSELECT x\nCL.THROTTLE k 4 1 1\nEXEC\nMULTI\nEXEC\n"),
            "+OK\r\n+QUEUED\r\n+QUEUED\r\n*2\r\n-ERR DB index is out of range\r\n"
            "*5\r\n:0\r\n:5\r\n:4\r\n:-1\r\n:1\r\n+OK\r\n*0\r\n");
}

TEST_F(Resp, ResetUndoesHello) {
  EXPECT_EQ(client.say("HELLO 3 AUTH default any SETNAME me\n").substr(0, 4), "%7\r\n");
  EXPECT_EQ(client.say("CLIENT GETNAME\nCLIENT SETNAME ''\nCLIENT GETNAME\n"), "$2\r\nme\r\n+OK\r\n_\r\n");
  EXPECT_EQ(client.say("CLIENT SETNAME me\nMULTI\nRESET\nCLIENT GETNAME\n"), "+OK\r\n+OK\r\n+RESET\r\n$-1\r\n");
}

TEST_F(Resp, InputMayBeSplitAnywhere) {
  using namespace std::string_literals;
  const std::string input =
      "*2\r\n$4\r\nECHO\r\n$4\r\n\r\n\0*\r\n*0\r\n*-1\r\n\r\n  echo  \"a\\x41\\n\\\"\\xg\"\r\n"
      "ECHO it'\\'s \\n'\nECHO \"\"\n"s;
  for (std::size_t piece = 1; piece <= input.size(); ++piece) {
    EXPECT_EQ(client.say(input, piece), "$4\r\n\r\n\0*\r\n$6\r\naA\n\"xg\r\n$7\r\nit's \\n\r\n$0\r\n\r\n"s)
        << piece;
  }
}

TEST_F(Resp, BrokenInputEndsTheConversation) {
  for (const char* input : {"*x\r\n", "*1\n", "*1025\r\n", "*99999999999999999999", "*1\r\n:1\r\n", "*1\r\n$-1\r\n",
                            "*1\r\n$1048576\r\n", "*1\r\n$1\r\nab\r\n", "ECHO \"a\n", "ECHO 'a'b\n"}) {
    const auto other = connect();
    EXPECT_EQ(other->say(input).substr(0, 20), "-ERR Protocol error:") << input;
    EXPECT_EQ(other->session().state(), State::finished) << input;
  }
}

}  // namespace
}  // namespace weir::testing
