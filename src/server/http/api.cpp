#include "server/http/api.hpp"

#include <algorithm>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "server/http/http_session.hpp"
#include "text/words.hpp"
#include "wire/answer.hpp"
#include "wire/call.hpp"
#include "wire/json_reader.hpp"

namespace weir::server::http {
namespace {

using wire::Call;
using wire::Op;

constexpr std::string_view api_root = "/v1/";
constexpr std::string_view json_type = "application/json";

/// What a request needs only while it is being handled, so that the connections of a thread can share it.
struct Scratch {
  UrlDecoder url;
  wire::JsonReader json;
  wire::Decoder decoder;
  std::string headers;
  std::string body;
};

Scratch& thread_scratch() {
  thread_local Scratch scratch;
  return scratch;
}

class ApiSession final : public HttpSession {
 public:
  ApiSession(Link& link, const Token* token, Engine& engine) : HttpSession(link, token), engine_(&engine) {}
  ApiSession(const ApiSession&) = delete;
  ApiSession& operator=(const ApiSession&) = delete;
  ~ApiSession() override {
    stop_waiting();
    for (const Ticket ticket : unsent_tickets_)
      engine_->release(ticket, {.outcome = Outcome::ignored, .unused = true});
  }

  void interrupt(Interruption cause) override {
    stop_waiting();
    HttpSession::interrupt(cause);
  }

  void on_sent() override { unsent_tickets_.clear(); }

 private:
  void handle(const Message& message, const Target& target) override {
    if (!target.path.starts_with(api_root)) return reply_not_found(target, "; try POST /v1/acquire/POLICY");
    const std::string_view route = target.path.substr(api_root.size());
    if (route == "batch") {
      if (expect_post()) batch(message, target);
      return;
    }
    const std::string_view name = route.substr(0, route.find('/'));
    const std::string_view policy = route.substr(std::min(name.size() + 1, route.size()));
    const std::optional<Op> op = wire::find_name<Op>(name, wire::op_names);
    if (!op) return reply_not_found(target, detail::did_you_mean(name, wire::op_names));
    if (wire::takes_ticket(*op) != policy.empty()) {
      return reply_not_found(target,
                             "; try /v1/" + std::string(name) + (policy.empty() ? "/POLICY" : "?ticket=..."));
    }
    if (expect_post()) perform(decode(*op, policy, target, message.body));
  }

  const Call& decode(Op op, std::string_view policy, const Target& target, std::string_view body) {
    UrlDecoder& url = scratch_->url;
    wire::Decoder& decoder = scratch_->decoder;
    url.begin(target);
    decoder.begin(op, url.decode_path(policy));
    while (const auto parameter = url.next_parameter()) decoder.add_pair(parameter->name, parameter->value);
    if (body.find_first_not_of(" \t\r\n") != std::string_view::npos) {
      decoder.add_body(scratch_->json.read_object(body));
    }
    return decoder.finish();
  }

  void perform(const Call& call) {
    switch (call.op) {
      case Op::acquire:
        return acquire(call.request, call.wait);
      case Op::peek:
        return answer(engine_->peek(call.request));
      case Op::charge:
        engine_->charge(call.request);
        return answer_ok(true);
      case Op::reset:
        return answer_ok(engine_->reset(call.selection()));
      case Op::pause:
        return answer_ok(engine_->pause(call.selection(), call.length));
      case Op::release:
        return answer_ok(engine_->release(Ticket::parse(call.ticket), call.settlement()));
      case Op::renew:
        return answer_ok(engine_->renew(Ticket::parse(call.ticket)));
    }
  }

  void acquire(const Request& request, Duration wait) {
    const bool patient = wait > Duration::zero();
    Permit permit = engine_->reserve(request, patient ? wait : forever);
    if (patient && can_wait_for(permit.reason()) && permit.retry_after() <= wait) return queue(request, wait);
    has_id_ = !request.id.empty();
    const Duration delay = std::exchange(detail::ruling_of(permit).delay, Duration::zero());
    if (delay == Duration::zero()) return deliver(permit);

    delayed_ = std::make_shared<Permit>(std::move(permit));
    cancel_delay_ = link().scheduler().after(delay, [this, delayed = std::weak_ptr(delayed_)] {
      if (delayed.expired()) return;
      finish_waiting(std::move(*std::exchange(delayed_, nullptr)));
    });
    enter(State::waiting);
  }

  void queue(const Request& request, Duration wait) {
    auto done = [this](Permit permit, const std::exception_ptr& failure) {
      if (!failure) return finish_waiting(std::move(permit));
      try {
        std::rethrow_exception(failure);
      } catch (const std::exception& error) {
        reply_error(error);
      }
      link().resume();
    };
    pending_ = engine_->async_decide(request, wait).start(link().scheduler(), done);
    has_id_ = !request.id.empty();
    enter(State::waiting);
  }

  void finish_waiting(Permit permit) {
    if (permit.ticket() && link().client_gone()) {
      permit.cancel();
      enter(State::finished);
    } else {
      deliver(permit);
    }
    link().resume();
  }

  void stop_waiting() {
    pending_ = {};
    if (!delayed_) return;
    cancel_delay_();
    std::exchange(delayed_, nullptr)->cancel();
  }

  void deliver(Permit& permit) {
    watch_ticket(permit.detach(), has_id_);
    answer(permit);
  }

  /// A ticket that its client never gets is released, unless a retry with the same id could still fetch it.
  void watch_ticket(const Decision& decision, bool has_id) {
    if (decision.ticket() && !has_id) unsent_tickets_.push_back(decision.ticket());
  }

  void batch(const Message& message, const Target& target) {
    if (!target.query.empty()) throw BadRequest("a batch takes no query; each item has its own fields");
    const auto items = scratch_->json.read_array(message.body, max_batch_items);
    check_batch(items);
    std::string& body = scratch_->body = '[';
    for (const wire::Fields item : items) {
      if (body.size() > 1) body += ',';
      append_item_answer(body, scratch_->decoder.decode_item(item).request);
    }
    body += ']';
    reply(Status::ok, json_type, body);
  }

  /// Before anything is charged.
  void check_batch(std::span<const wire::Fields> items) {
    for (std::size_t i = 0; i < items.size(); ++i) {
      try {
        scratch_->decoder.decode_item(items[i]);
      } catch (const BadRequest& error) {
        throw BadRequest(wire::about_item(i, error.what()));
      }
    }
  }

  void append_item_answer(std::string& out, const Request& request) {
    try {
      const Decision decision = engine_->decide(request);
      watch_ticket(decision, !request.id.empty());
      append_decision(out, decision);
    } catch (const Error& error) {
      out += R"({"allowed":false,"error":)";
      append_problem(out, status_of(error), error.what());
      out += '}';
    }
  }

  static void append_decision(std::string& out, const Decision& decision) {
    wire::append_answer(out, decision, decision.ticket() ? decision.ticket().text() : std::string());
  }

  void answer(const Decision& decision) {
    scratch_->headers.clear();
    scratch_->body.clear();
    append_limit_headers(scratch_->headers, decision);
    append_decision(scratch_->body, decision);
    reply(status_of(decision), json_type, scratch_->body, scratch_->headers);
  }

  void answer_ok(bool ok) {
    scratch_->body.clear();
    wire::append_ok(scratch_->body, ok);
    reply(Status::ok, json_type, scratch_->body);
  }

  Engine* engine_;
  Scratch* scratch_ = &thread_scratch();
  std::vector<Ticket> unsent_tickets_;

  // While waiting: either a place in the queue, or a grant whose delay is being sat out.
  Pending pending_;
  std::shared_ptr<Permit> delayed_;
  Scheduler::Task cancel_delay_;
  bool has_id_ = false;
};

}  // namespace

SessionFactory api_sessions(Engine& engine, const Token* token) {
  return [&engine, token](Link& link) { return std::make_unique<ApiSession>(link, token, engine); };
}

}  // namespace weir::server::http
