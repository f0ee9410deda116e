#include "server/gateway/gateway_session.hpp"

#include <utility>

#include "server/gateway/exchange.hpp"
#include "server/gateway/refusal.hpp"
#include "server/http/parser.hpp"

namespace weir::server::gateway {
namespace {

using http::Status;

/// Takes one request at a time through its route, the engine and an exchange.
class GatewaySession final : public Session, private Exchange::Owner {
 public:
  GatewaySession(Link& link, Engine& engine, const LiveRoutes& routes, std::shared_ptr<Channels> channels,
                 Settings settings)
      : link_(&link),
        routes_(routes),
        intake_({link.peer(), link.encrypted()}),
        pass_(engine, settings.shared_store, link.scheduler(),
              [this](const std::exception_ptr& error) { on_answered(error); }),
        exchange_(*this, {link, request_, intake_, pass_}, std::move(channels), settings.client_timeout) {}

  std::size_t consume(std::string_view input) override {
    // Some clients end a body with a line break that its length does not count. It starts no request.
    if (phase_ == Phase::between && (input.front() == '\r' || input.front() == '\n')) return 1;
    const std::size_t used = phase_ == Phase::forwarding ? exchange_.consume(input) : read(input);
    catch_up();
    return used;
  }

  void catch_up() override { enter(current_state()); }

  void interrupt(Interruption cause) override {
    closing_ = true;
    if (phase_ == Phase::forwarding && !exchange_.held()) {
      if (exchange_.is_tunnel()) leave();  // it would never end
    } else if (phase_ == Phase::skipping || (phase_ == Phase::between && cause == Interruption::shutdown)) {
      leave();
    } else if (cause == Interruption::slow_client) {
      on_failed(Status::request_timeout, "the request took too long to arrive");
    } else if (phase_ != Phase::over) {
      const bool stopping = cause == Interruption::shutdown;
      on_failed(Status::unavailable,
                stopping ? "the server is shutting down" : "the server has too many connections");
    }
    catch_up();
  }

  [[nodiscard]] std::optional<Duration> patience_with_reader() const override { return reader_patience_; }
  void pass_on() override {
    exchange_.pass_on();
    catch_up();
  }
  void on_room() override { exchange_.on_room(); }
  void tick(Exchange::Instant now) override { exchange_.tick(now); }

 private:
  enum class Phase : std::uint8_t {
    between,
    reading_head,
    admitting,
    forwarding,
    skipping,  ///< the body of a request that has had its answer
    over
  };

  [[nodiscard]] State current_state() const {
    switch (phase_) {
      case Phase::between:
        return State::idle;
      case Phase::reading_head:
      case Phase::skipping:
        return State::receiving;
      case Phase::admitting:
        return State::waiting;
      case Phase::forwarding:
        return exchange_.state();
      case Phase::over:
        break;
    }
    return State::finished;
  }

  std::size_t read(std::string_view input) {
    if (phase_ == Phase::between) phase_ = Phase::reading_head;
    std::string_view rest = input;
    try {
      request_.take(rest);
    } catch (const BadRequest& error) {
      distrust_input();
      const bool too_large = http::status_of(error) == Status::too_large;
      on_failed(too_large ? Status::header_too_large : Status::bad_request, error.what());
      return input.size();
    }
    if (phase_ == Phase::skipping) {
      if (request_.done()) on_done(false);
    } else if (request_.head_done()) {
      admit();
    }
    return input.size() - rest.size();
  }

  void admit() {
    phase_ = Phase::admitting;
    if (request_.head().method == "CONNECT") {
      distrust_input();
      return on_failed(Status::method_not_allowed, "the gateway connects only to its own upstreams");
    }
    try {
      std::optional<routes::Routed> routed = intake_.route(request_.head(), routes_.current());
      if (!routed) return on_failed(Status::not_found, "no route with an upstream matches this request");
      reader_patience_ = routed->route->forwarding->timeouts.idle;
      if (pass_.ask(std::move(*routed))) follow_answer();
    } catch (const Error& error) {
      reject(error);
    }
  }

  void on_answered(const std::exception_ptr& error) {
    try {
      if (error) std::rethrow_exception(error);
      follow_answer();
    } catch (const std::exception& cause) {
      reject(cause);
    }
    link_->proceed();
  }

  void follow_answer() {
    const routes::Route& route = pass_.route();
    route.policy.empty() || pass_.granted() ? forward(route.forwarding->upstream) : fall_back();
  }

  void forward(const routes::Upstream& upstream) {
    phase_ = Phase::forwarding;
    exchange_.begin(upstream);
  }

  void fall_back() {
    if (pass_.route().wait > Duration::zero() && http::gives_up_connection(pass_.decision())) closing_ = true;
    const auto* fallback =
        pass_.decision().reason() == Reason::blocked ? nullptr : &pass_.route().forwarding->fallback;
    const auto* other = std::get_if<routes::Upstream>(fallback);
    if (other != nullptr && !exchange_.took_body()) return forward(*other);
    const http::Framing framing = own_framing();
    append_refusal(link_->output(), framing, request_.head(), pass_.decision(),
                   std::get_if<routes::SetReply>(fallback));
    on_done(framing.last);
  }

  /// For a request that cannot be routed or decided.
  void reject(const std::exception& error) {
    const Status status = http::status_of(error);
    // The route and the policy agree, except in the instant of a reload.
    if (status == Status::not_found) return on_failed(Status::unavailable, "the rules have just changed");
    const routes::RouteAttribute* lacking = pass_.lacking();
    on_failed(status, lacking != nullptr ? lacking->source.description() + " is missing" : error.what());
  }

  [[nodiscard]] http::Framing framing() const override {
    const Head& head = request_.head();
    return {.last = closing_ || !head.keep_alive, .http10 = head.http10, .head = head.method == "HEAD"};
  }

  /// For a reply of the gateway's own. A short body is skipped, unless its client may never send it.
  [[nodiscard]] http::Framing own_framing() const {
    const Head& head = request_.head();
    const bool skippable = head.delimiter == Delimiter::length && head.length <= http::max_body_bytes &&
                           head.fields.find("Expect").empty();
    http::Framing own = framing();
    own.last = own.last || !(request_.done() || skippable);
    return own;
  }

  void distrust_input() override { closing_ = true; }

  void on_failed(Status status, std::string_view detail) override {
    if (phase_ == Phase::skipping) return leave();
    const http::Framing framing = own_framing();
    http::append_problem_reply(link_->output(), framing, status, detail,
                               status == Status::unavailable ? http::retry_soon : "");
    on_done(framing.last);
  }

  void on_done(bool last) override {
    exchange_.abandon();
    pass_.clear();
    if (last || closing_) {
      phase_ = Phase::over;
    } else if (request_.done()) {
      phase_ = Phase::between;
      request_.reset();
    } else {
      phase_ = Phase::skipping;
    }
    catch_up();
  }

  void leave() { on_done(true); }

  Link* link_;
  LiveRoutes::Reader routes_;  ///< it keeps a request's route through a reload
  Phase phase_ = Phase::between;
  bool closing_ = false;
  std::optional<Duration> reader_patience_;
  RequestReader request_;
  Intake intake_;
  Pass pass_;
  Exchange exchange_;
};

}  // namespace

SessionFactory sessions(Engine& engine, const LiveRoutes& routes, ChannelSource channels, Settings settings) {
  return [&engine, &routes, channels = std::move(channels), settings](Link& link) {
    return std::make_unique<GatewaySession>(link, engine, routes, channels(link), settings);
  };
}

}  // namespace weir::server::gateway
