#include "server/grpc/grpc_session.hpp"

#include <algorithm>
#include <array>
#include <utility>
#include <vector>

#include "envoy/call.hpp"
#include "envoy/protobuf.hpp"
#include "server/grpc/alarm.hpp"
#include "server/grpc/transport.hpp"
#include "text/words.hpp"

namespace weir::server::grpc {
namespace {

using namespace std::chrono_literals;
using envoy::Call;
using envoy::Health;
using Method = Headers::Method;
using Phase = Stream::Phase;

constexpr auto service_names = std::to_array<std::string_view>({"", "ratelimit"});
constexpr Duration notice_at_shutdown = 250ms;
constexpr std::size_t most_spare_calls = 32;
constexpr std::size_t ordinary_message_bytes = 512;
constexpr std::size_t bytes_per_call = 2048;
constexpr std::size_t bytes_per_descriptor = 256;

/// Leaves some of the caller's time for the store and the way back.
Duration max_delay_within(std::optional<Duration> timeout) {
  return timeout ? *timeout - std::min<Duration>(*timeout / 4, 100ms) : forever;
}

class GrpcSession final : public Session, private Transport::Handler {
 public:
  GrpcSession(Link& link, const envoy::Service& service, const Token* token, Timeouts timeouts)
      : link_(&link),
        service_(&service),
        timeouts_(timeouts),
        transport_(*this, token),
        alarm_(link.scheduler(), [this] {
          alarm_rang_ = true;
          link_->resume();
        }) {}

  std::size_t consume(std::string_view input) override {
    read_clock();
    const std::size_t used = transport_.receive(input);
    // Until the first frame is whole, the connection's own deadline for a request applies.
    in_frame_ = used == 0 || !transport_.greeted();
    if (!in_frame_) {
      last_heard_ = now_;
      pinged_ = false;
    }
    flush();
    // A stream that is left open needs its deadline looked at.
    if (!transport_.streams().empty()) alarm_.ring_by(now_ + timeouts_.client, now_);
    alarm_.ring_by(now_ + timeouts_.idle, now_);
    return used;
  }

  void catch_up() override {
    if (state() == State::finished) return;
    read_clock();
    std::erase_if(pending_, [this](Pending& pending) { return settle(pending); });
    if (std::exchange(alarm_rang_, false)) enforce_deadlines();
    flush();
  }

  void interrupt(Interruption cause) override {
    read_clock();
    if (cause == Interruption::shutdown) {
      shut_down();
    } else if (cause == Interruption::slow_client) {
      transport_.close_now("a frame took too long to arrive", Fault::excess);
    } else {
      transport_.close_now("the server has too many connections", Fault::refusal);
    }
    flush();
  }

  [[nodiscard]] bool says_goodbye() const override { return true; }

 private:
  /// It outlives a cancelled stream while it asks the store: the request went ahead, so it still counts.
  struct Pending {
    std::int32_t stream;
    std::unique_ptr<Call> call;
    bool reusable;
    MemoryBudget::Loan memory;
  };
  enum class Closing : std::uint8_t { no, announced, draining };

  void read_clock() { transport_.set_time(now_ = std::chrono::steady_clock::now()); }

  void flush() {
    transport_.send(link_->output());
    const bool asking = std::ranges::any_of(
        pending_, [](const Pending& pending) { return pending.call->stage() != Call::Stage::delayed; });
    if (transport_.over()) return enter(State::finished);
    if (asking) return enter(State::overlapping);
    enter(in_frame_ ? State::receiving : State::idle);
  }

  void on_headers(const Stream& stream) override {
    if (stream.headers.method == Method::unknown) {
      throw CallError(Code::unimplemented, "this server has only Envoy's RateLimitService v3 and grpc.health.v1");
    }
    if (stream.headers.method == Method::should_rate_limit && !stream.authorized) {
      throw CallError(Code::unauthenticated, "the token is missing or wrong; send \"authorization: Bearer TOKEN\"");
    }
  }

  void on_request(Stream& stream, std::string_view message) override {
    if (deadline_of(stream) <= now_) return expire(stream);
    if (stream.headers.method == Method::should_rate_limit) {
      ask(stream, message);
    } else {
      tell_health(stream, message);
    }
    if (stream.phase != Phase::answered) alarm_.ring_by(deadline_of(stream), now_);
  }

  void on_cancel() override { link_->resume(); }

  void on_pong() override {
    if (closing_ == Closing::announced) drain();
  }

  void ask(Stream& stream, std::string_view message) {
    const envoy::Query& query = envoy::read_query(message);
    auto memory = transport_.memory().borrow(bytes_per_call + message.size() +
                                             bytes_per_descriptor * query.descriptors.size());
    if (!memory) throw CallError(Code::resource_exhausted, "too many calls are unanswered");
    if (spare_calls_.empty()) {
      spare_calls_.push_back(std::make_unique<Call>(*service_, link_->scheduler(), [this] { link_->resume(); }));
    }
    Pending pending{stream.id, std::move(spare_calls_.back()), message.size() <= ordinary_message_bytes,
                    std::move(memory)};
    spare_calls_.pop_back();
    pending.call->start(query, stopping_ ? 0us : max_delay_within(stream.headers.timeout));
    if (!settle(pending)) pending_.push_back(std::move(pending));
  }

  /// True if nothing is left to do for the call.
  bool settle(Pending& pending) {
    const Call::Stage stage = pending.call->stage();
    if (stage == Call::Stage::asking) return false;
    Stream* stream = transport_.find(pending.stream);
    const bool wanted = stream != nullptr && stream->phase == Phase::working;
    if (stage == Call::Stage::delayed) {
      if (wanted && stopping_) transport_.fail(*stream, Code::unavailable, "the server is shutting down");
      return !wanted || stopping_;
    }
    if (wanted) answer(*stream, *pending.call);
    if (pending.reusable && spare_calls_.size() < most_spare_calls) spare_calls_.push_back(std::move(pending.call));
    return true;
  }

  void answer(Stream& stream, const Call& call) {
    try {
      const envoy::Answer& result = call.answer();
      transport_.respond(stream, [&](std::string& out) { envoy::append_answer(out, result); });
    } catch (const std::exception& error) {
      transport_.fail(stream, error);
    }
  }

  void tell_health(Stream& stream, std::string_view message) {
    Health health = stopping_ ? Health::not_serving : Health::serving;
    if (stream.headers.method == Method::health_list) {
      return transport_.respond(stream, [&](std::string& out) { append_health_list(out, service_names, health); });
    }
    const std::string service = envoy::read_health_check(message);
    const bool watch = stream.headers.method == Method::health_watch;
    if (std::ranges::find(service_names, service) == service_names.end()) {
      if (!watch) throw CallError(Code::not_found, "unknown service " + detail::quote(service));
      health = Health::service_unknown;
    }
    const Phase next = watch && closing_ == Closing::no ? Phase::watching : Phase::answered;
    transport_.respond(stream, [&](std::string& out) { append_health(out, health); }, next);
  }

  [[nodiscard]] Instant deadline_of(const Stream& stream) const {
    if (stream.phase == Phase::answered) return stream.since + timeouts_.client;
    const Instant own = stream.headers.timeout ? stream.opened + *stream.headers.timeout : Instant::max();
    return stream.phase < Phase::working ? stream.opened + timeouts_.client : own;
  }

  void expire(Stream& stream) {
    if (stream.phase == Phase::headers)
      return transport_.close_now("headers took too long to arrive", Fault::excess);
    if (stream.phase == Phase::answered) return transport_.reset(stream);
    transport_.fail(
        stream, Code::deadline_exceeded,
        stream.phase == Phase::body ? "the request took too long to arrive" : "the deadline has passed");
  }

  void enforce_deadlines() {
    Instant next = Instant::max();
    for (Stream& stream : transport_.streams()) {
      if (deadline_of(stream) <= now_) expire(stream);
      // An answer that is given later must be taken in time too.
      next = std::min({next, deadline_of(stream), stream.phase == Phase::working ? now_ + timeouts_.client : next});
    }
    if (connection_deadline() <= now_) nudge();
    alarm_.ring_by(std::min(next, connection_deadline()), now_);
  }

  [[nodiscard]] Instant connection_deadline() const {
    if (closing_ == Closing::announced) return notice_ends_;
    return pinged_ ? notice_ends_ : last_heard_ + timeouts_.idle;
  }

  void nudge() {
    if (closing_ == Closing::announced) return drain();
    if (pinged_) return transport_.close_now("no answer to a ping", Fault::excess);
    if (transport_.streams().empty() && closing_ == Closing::no) return announce_close(timeouts_.client);
    // A client that watches or waits may be silent for as long as it is alive.
    transport_.ping();
    pinged_ = true;
    notice_ends_ = now_ + timeouts_.client;
  }

  /// Calls that the client sent before it saw the notice come ahead of its answer to the ping, so none is lost.
  void announce_close(Duration notice) {
    if (closing_ == Closing::draining) return;
    if (std::exchange(closing_, Closing::announced) == Closing::no) transport_.announce_close();
    notice_ends_ = now_ + notice;
    alarm_.ring_by(notice_ends_, now_);
  }

  void drain() {
    closing_ = Closing::draining;
    transport_.close_gently();
  }

  void shut_down() {
    stopping_ = true;
    std::erase_if(pending_, [this](Pending& pending) { return settle(pending); });
    for (Stream& stream : transport_.streams()) {
      if (stream.phase != Phase::watching) continue;
      transport_.respond(stream, [](std::string& out) { append_health(out, Health::not_serving); });
    }
    announce_close(notice_at_shutdown);
  }

  Link* link_;
  const envoy::Service* service_;
  Timeouts timeouts_;
  Transport transport_;
  Alarm alarm_;
  std::vector<Pending> pending_;
  std::vector<std::unique_ptr<Call>> spare_calls_;

  Instant now_{};
  Instant last_heard_{};
  Instant notice_ends_{};  ///< by when a ping must be answered
  Closing closing_ = Closing::no;
  bool pinged_ = false;
  bool stopping_ = false;
  bool in_frame_ = false;
  bool alarm_rang_ = false;
};

}  // namespace

SessionFactory sessions(const envoy::Service& service, const Token* token, Timeouts timeouts) {
  return [&service, token, timeouts](Link& link) {
    return std::make_unique<GrpcSession>(link, service, token, timeouts);
  };
}

}  // namespace weir::server::grpc
