#include "server/resp/resp_session.hpp"

#include <memory>
#include <optional>
#include <string>
#include <utility>

#include "server/resp/command_queue.hpp"
#include "server/resp/service.hpp"
#include "text/units.hpp"

namespace weir::server::resp {
namespace {

constexpr int most_errors_before_auth = 32;

/// Any page that the user visits can make the browser send a request to loopback, with commands as the lines of its
/// body. One of these comes before them.
bool is_http(std::string_view name) { return detail::same_word(name, "post") || detail::same_word(name, "host:"); }

class RespSession final : public Session {
 public:
  RespSession(Link& link, const Token* token, Engine& engine) : client_(token), service_(link, engine, client_) {}

  std::size_t consume(std::string_view input) override {
    std::size_t used = input.size();
    reading_ = State::receiving;
    try {
      used = parser_.put(input, client_.welcome() ? usual_limits : limits_before_auth);
    } catch (const ProtocolError& error) {
      finish_with("ERR Protocol error: " + std::string(error.what()));
    }
    if (parser_.done()) {
      reading_ = State::idle;
      if (!parser_.words().empty()) accept(parser_.words());
      parser_.reset();
      run_queue();
    }
    update_state();
    return used;
  }

  void catch_up() override {
    service_.write_ready();
    run_queue();
    if (interruption_) stop(*interruption_);
    update_state();
  }

  void interrupt(Interruption cause) override {
    interruption_ = cause;
    catch_up();
  }

  void on_sent() override { service_.mark_sent(); }
  [[nodiscard]] bool minds_delivery() const override { return !service_.unsent().empty(); }
  [[nodiscard]] bool may_idle() const override { return client_.welcome() && queue_.size() == 0; }

 private:
  enum class Multi : std::uint8_t { none, open, spoiled };

  /// Takes a command that has just arrived.
  void accept(Words words) {
    const Command* command = find_command(words[0]);
    if (command == nullptr && is_http(words[0])) return finish_with("ERR this is the Redis protocol, not HTTP");
    try {
      if (!client_.welcome() && (command == nullptr || !command->works_before_auth())) {
        throw Rejection("NOAUTH Authentication required.");
      }
      if (command == nullptr) reject_unknown_command(words[0]);
      command->check_arity(words.size());
      if (multi_ != Multi::none && !command->controls_transaction()) return enqueue(*command, words);
      if (!run(*command, words)) queue_.push(words);
    } catch (const Rejection& rejection) {
      if (multi_ == Multi::open) multi_ = Multi::spoiled;
      queue_.clear();
      reply_error(rejection);
    }
  }

  void enqueue(const Command& command, Words words) {
    // All that EXEC answers is held at once, so no reply in it may be far larger than its command.
    if (command.verb == Verb::command) throw Rejection("ERR Command not allowed inside a transaction");
    if (multi_ == Multi::open) queue_.push(words);
    service_.out().status("QUEUED");
  }

  [[nodiscard]] bool queue_is_due() const { return multi_ == Multi::none && queue_.size() > 0; }

  void run_queue() {
    for (; queue_is_due() && service_.backlog().has_room(); queue_.pop()) {
      const Words words = queue_.front();
      if (!run(*find_command(words[0]), words)) return;
    }
  }

  /// False if it must wait until earlier commands are answered.
  bool run(const Command& command, Words words) {
    try {
      if (command.verb == Verb::throttle) {
        service_.throttle(words);
      } else if (command.verb == Verb::call) {
        return service_.call(command.op, words);
      } else if (command.verb == Verb::del) {
        return service_.forget(words.subspan(1));
      } else if (command.controls_transaction()) {
        control(command.verb);
      } else {
        client_.answer(command.verb, words, service_.output());
      }
    } catch (const std::exception& error) {
      reply_error(error);
    }
    return true;
  }

  void control(Verb verb) {
    Writer out = service_.out();
    if (verb == Verb::multi) {
      if (multi_ != Multi::none) throw Rejection("ERR MULTI calls can not be nested");
      multi_ = Multi::open;
      out.status("OK");
      return;
    }
    const Multi was = std::exchange(multi_, Multi::none);
    if (verb == Verb::exec) {
      if (was == Multi::none) throw Rejection("ERR EXEC without MULTI");
      if (was == Multi::spoiled) throw Rejection("EXECABORT Transaction discarded because of previous errors.");
      out.array(queue_.size());
      return;
    }
    if (verb == Verb::discard && was == Multi::none) throw Rejection("ERR DISCARD without MULTI");
    queue_.clear();
    if (verb == Verb::reset) client_.reset();
    if (verb == Verb::quit) reading_ = State::finished;
    out.status(verb == Verb::reset ? "RESET" : "OK");
  }

  void reply_error(const std::exception& error) {
    service_.out().error(error);
    if (!client_.welcome() && ++errors_before_auth_ == most_errors_before_auth) reading_ = State::finished;
  }

  void finish_with(const std::string& error) {
    service_.out().error(Rejection(error));
    reading_ = State::finished;
  }

  void stop(Interruption cause) {
    const bool owes_answer = service_.backlog().first_is_waiting();
    if (owes_answer) service_.backlog().clear();
    if (service_.behind()) return;
    queue_.clear();
    if (reading_ == State::finished && !owes_answer) return;
    if (cause == Interruption::slow_client) {
      finish_with("ERR the command took too long to arrive");
    } else if (cause == Interruption::too_many_connections) {
      finish_with("ERR max number of clients reached");
    } else if (owes_answer || reading_ == State::receiving) {
      finish_with("ERR the server is shutting down");
    } else {
      reading_ = State::finished;
    }
  }

  void update_state() {
    if (!service_.behind()) return enter(reading_);
    enter(service_.backlog().state(reading_ != State::finished && !queue_is_due() && !interruption_));
  }

  Parser parser_;
  State reading_ = State::idle;  ///< what the state would be with no backlog
  Client client_;
  Service service_;
  Multi multi_ = Multi::none;
  CommandQueue queue_;
  int errors_before_auth_ = 0;
  std::optional<Interruption> interruption_;
};

}  // namespace

SessionFactory sessions(Engine& engine, const Token* token) {
  return [&engine, token](Link& link) { return std::make_unique<RespSession>(link, token, engine); };
}

}  // namespace weir::server::resp
