#include "server/http/api.hpp"

#include <algorithm>
#include <optional>
#include <string>
#include <utility>

#include "server/http/acquire_job.hpp"
#include "server/http/answers.hpp"
#include "server/http/batch_job.hpp"
#include "server/http/call_reader.hpp"
#include "server/http/envoy_job.hpp"
#include "server/http/forward_auth.hpp"
#include "server/http/http_session.hpp"
#include "text/words.hpp"

namespace weir::server::http {
namespace {

using wire::Call;
using wire::Op;

constexpr std::string_view api_root = "/v1/";

CallReader& thread_scratch() {
  thread_local CallReader scratch;
  return scratch;
}

/// A call that needs only the store's answer, which `respond` turns into a Response.
template <class Value, class Respond>
class CallJob final : public Job {
 public:
  CallJob(Link& link, Later<Value> later, Respond respond) : question_(link, std::move(later)), respond_(respond) {}

  [[nodiscard]] Stage stage() const override { return question_.stage(); }
  Response answer() override { return respond_(question_.take()); }

 private:
  Question<Value> question_;
  Respond respond_;
};

class ApiSession final : public HttpSession {
 public:
  ApiSession(Link& link, const Token* token, Engine& engine, const LiveRoutes& routes, const envoy::Service* envoy,
             Explainer* desk)
      : HttpSession(link, token), engine_(&engine), envoy_(envoy), desk_(desk), unsent_(engine), routes_(routes) {}

  void on_sent() override { unsent_.mark_sent(); }
  [[nodiscard]] bool minds_delivery() const override { return !unsent_.empty(); }

 private:
  void handle(const Message& message, const Target& target) override {
    if (message.forward_auth) return forward_auth(message);
    if (envoy_ != nullptr && target.path == "/healthcheck") return reply({Status::ok, "text/plain", "OK"});
    if (envoy_ != nullptr && target.path == "/json") {
      return defer(std::make_unique<EnvoyJob>(link(), *envoy_, message.body), false);
    }
    if (!target.path.starts_with(api_root)) return reply_not_found(target, "; try POST /v1/acquire/POLICY");
    const std::string_view route = target.path.substr(api_root.size());
    if (route == "batch") {
      if (expect_post() && take_turn()) batch(message, target);
      return;
    }
    const std::string_view name = route.substr(0, route.find('/'));
    const std::string_view policy = route.substr(std::min(name.size() + 1, route.size()));
    const std::optional<Op> op = wire::find_name<Op>(name, wire::op_names);
    if (!op && name == "explain" && desk_ != nullptr) return ask_desk(message);
    if (!op) return reply_not_found(target, detail::did_you_mean(name, wire::op_names));
    if (wire::takes_ticket(*op) != policy.empty()) {
      return reply_not_found(target,
                             "; try /v1/" + std::string(name) + (policy.empty() ? "/POLICY" : "?ticket=..."));
    }
    if (expect_post()) perform(scratch_->read(*op, policy, target, message.body));
  }

  void ask_desk(const Message& message) {
    if (!expect_post() || !take_turn()) return;
    std::unique_ptr<Job> job = desk_->ask(link(), message.target, message.body);
    if (!job) return reply_problem(Status::unavailable, "too many explanations are under way", retry_soon);
    defer(std::move(job), true);
  }

  void perform(const Call& call) {
    const bool alone = call.goes_alone();
    if (alone && !take_turn()) return;
    switch (call.op) {
      case Op::acquire:
        return acquire(call.request, call.wait, alone, decision_response, unsent_);
      case Op::peek:
        return peek(call.request, alone);
      case Op::charge:
        return await(engine_->async_charge(call.request), charge_response, alone);
      case Op::reset:
        return await(engine_->async_reset(call.selection()), ok_response, alone);
      case Op::pause:
        return await(engine_->async_pause(call.selection(), call.length), ok_response, alone);
      case Op::release:
        return await(engine_->async_release(Ticket::parse(call.ticket), call.settlement()), ok_response, alone);
      case Op::renew:
        return await(engine_->async_renew(Ticket::parse(call.ticket)), ok_response, alone);
    }
  }

  template <class Value, class Respond>
  void await(Later<Value> later, Respond respond, bool alone) {
    if (!behind() && later.ready()) return reply(respond(std::move(later).get()));
    defer(std::make_unique<CallJob<Value, Respond>>(link(), std::move(later), respond), alone);
  }

  void peek(const Request& request, bool alone) {
    const auto respond = [lease = engine_->lease_of(request)](const Decision& decision) {
      return decision_response(decision, lease);
    };
    await(engine_->async_peek(request), respond, alone);
  }

  void acquire(const Request& request, Duration wait, bool alone, DecisionResponder respond,
               UnsentTickets& tickets) {
    Later<Permit> first_try = Acquirer::try_first(*engine_, request, wait);
    Permit* permit = behind() ? nullptr : first_try.immediate();
    if (permit != nullptr && Acquirer::is_final(*permit, wait)) {
      const Duration lease = permit->ticket() ? engine_->lease_of(request) : Duration{};
      tickets.take(*permit, !request.id.empty());
      return reply(respond(*permit, lease));
    }
    defer(std::make_unique<AcquireJob>(link(), tickets, *engine_, request, wait, std::move(first_try), respond),
          alone);
  }

  void forward_auth(const Message& message) {
    if (!peer_) peer_ = routes::parse_ip(link().peer()).value_or(0);
    const AuthCheck check(message, routes_.current(), *peer_, demands_token());
    const auto found = check.route();
    const auto* routed = std::get_if<routes::Routed>(&found);
    if (routed == nullptr) return reply(std::get<Response>(found));
    const Duration wait = routed->route->wait;
    const bool alone = wait > Duration::zero();
    if (alone && !take_turn()) return;
    try {
      acquire(routed->request(), wait, alone, check.responder(), shadow_tickets_);
    } catch (const BadRequest& error) {
      reply(check.undecided(*routed, error));
    }
  }

  void batch(const Message& message, const Target& target) {
    if (!target.query.empty()) throw BadRequest("a batch takes no query; each item has its own fields");
    const auto items = scratch_->json.read_array(message.body, max_batch_items);
    check_batch(items);
    const Batch together;
    auto job = std::make_unique<BatchJob>(link(), unsent_, *engine_, items.size());
    for (const wire::Fields item : items) job->add(scratch_->decoder.decode_item(item).request);
    job->collect();
    defer(std::move(job), true);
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

  Engine* engine_;
  const envoy::Service* envoy_;
  Explainer* desk_;
  CallReader* scratch_ = &thread_scratch();
  UnsentTickets unsent_;
  UnsentTickets shadow_tickets_{*engine_, false};  ///< the only kind that forward-auth can be given
  LiveRoutes::Reader routes_;
  std::optional<routes::Ip> peer_;
};

}  // namespace

SessionFactory api_sessions(Engine& engine, const LiveRoutes& routes, const Token* token,
                            const envoy::Service* envoy, Explainer* desk) {
  return [&engine, &routes, token, envoy, desk](Link& link) {
    return std::make_unique<ApiSession>(link, token, engine, routes, envoy, desk);
  };
}

}  // namespace weir::server::http
