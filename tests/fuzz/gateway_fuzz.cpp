// The input is what a client sends, a zero byte, and what each upstream connection answers.

#include <deque>
#include <string>
#include <utility>

#include "fuzz/fuzz.hpp"
#include "server/conversation.hpp"
#include "server/gateway/gateway_session.hpp"
#include "server/gateway/message_reader.hpp"
#include "text/words.hpp"
#include "weir/rules.hpp"

namespace {

using namespace weir;
using namespace weir::server::gateway;

class ScriptedChannel final : public Channel {
 public:
  explicit ScriptedChannel(User& user) : user_(&user) {}

  /// Gives the user a piece of `script`, and after the last the end. False if there is no user.
  bool play(std::string_view script, std::size_t piece) {
    if (user_ == nullptr) return false;
    server::Link& link = user_->link();
    const std::string part(script.substr(std::min(played_, script.size()), piece));
    played_ += piece;
    part.empty() ? user_->on_end(Ending::closed, "the script is over") : user_->on_bytes(part);
    link.proceed();
    return true;
  }

  [[nodiscard]] bool is_open() const override { return true; }
  void send(std::string_view bytes) override { sent += bytes; }
  [[nodiscard]] bool backed_up() const override { return false; }
  void read_on() override {}
  [[nodiscard]] bool was_stale() const override { return false; }
  void release(bool /*reusable*/) override { user_ = nullptr; }

  std::string sent;

 private:
  User* user_;
  std::size_t played_ = 0;
};

struct ScriptedChannels final : Channels {
  Channel& lend(const routes::Upstream& /*upstream*/, Channel::User& user, bool /*may_reuse*/) override {
    return lent.emplace_back(user);
  }
  std::deque<ScriptedChannel> lent;
};

/// Whatever the client sent, an upstream gets one request, or the start of one.
void check_one_request(std::string_view sent) {
  RequestReader reader;
  try {
    for (std::size_t before = 0; sent.size() != before && !sent.empty() && !reader.done();) {
      before = sent.size();
      reader.take(sent);
    }
  } catch (const TooLarge&) {
    return;  // the gateway adds headers
  }
  fuzz::require(sent.empty() || !reader.done() || reader.head().fields.upgrades_to_websocket(),
                "an upstream was sent more than one request");
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  static const Rules rules = parse_rules(R"(
policies:
  a: {limits: {x: {token_bucket: 2/h, per: k, if_missing: share}, y: {concurrency: 1}}}
routes:
  - {path: /o/**, policy: a, upstream: "http://o/p", outbound: true, strip_prefix: /o, pause_on: {body: "c:2"}}
  - {path: /s, policy: a, upstream: "http://s", fallback: {body: no}, priority: header.p}
  - {path: /f, policy: a, upstream: "http://f", fallback: "http://g"}
  - {policy: a, upstream: "http://a", attrs: {k: header.k}}
)");
  static const server::LiveRoutes routes(rules);
  std::string_view answers = fuzz::text(data, size);
  const std::string_view requests = detail::take_until(answers, '\0');
  for (const std::size_t piece : {size + 1, 1 + size % 7}) {
    Engine engine(rules.policies);
    auto channels = std::make_shared<ScriptedChannels>();
    {
      testing::Conversation conversation(
          sessions(engine, routes, [&](server::Link& /*link*/) { return channels; }, {forever, piece == size + 1}));
      conversation.say(requests, piece);
      while (!channels->lent.empty() && channels->lent.back().play(answers, piece)) conversation.say({});
    }
    for (const ScriptedChannel& channel : channels->lent) check_one_request(channel.sent);
    fuzz::require(engine.try_acquire({"a", {{"k", "\n"}}}).reason() != Reason::busy, "a slot was not freed");
  }
  return 0;
}
