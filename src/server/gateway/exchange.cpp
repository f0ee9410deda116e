// The request's way out, and how an exchange ends.

#include "server/gateway/exchange.hpp"

#include <utility>

#include "server/gateway/rewriting.hpp"
#include "server/log.hpp"

namespace weir::server::gateway {
namespace {

using http::Status;

constexpr std::size_t most_kept_to_repeat = 64 * 1024;
constexpr int most_channels_tried = 4;
constexpr std::chrono::seconds shortest_upstream_patience{1};
/// Each byte of a body makes up for this much of the client's silence, so one that trickles runs out of time.
constexpr std::chrono::milliseconds earned_by_byte{2};
constexpr unsigned failures_logged_a_minute = 10;

}  // namespace

Exchange::Exchange(Owner& owner, Parts parts, std::shared_ptr<Channels> channels, Duration client_timeout)
    : owner_(&owner), parts_(parts), channels_(std::move(channels)), client_timeout_(client_timeout) {}

void Exchange::begin(const routes::Upstream& upstream) {
  began_ = asked_ = std::chrono::steady_clock::now();
  if (held() && &upstream == upstream_) return channel_ != nullptr ? start_asking() : connect(false);
  abandon();
  upstream_ = &upstream;
  const Head& request = parts_.request.head();
  append_request_head(outgoing_, request, parts_.intake, parts_.pass.route(), upstream);
  response_.reset(request.method == "HEAD");
  channels_tried_ = 0;
  repeatable_ = true;
  took_body_ = false;
  verdict_ = Outcome::ok;
  client_to_blame_ = false;
  latency_.reset();
  connect(true);
}

void Exchange::connect(bool may_reuse) {
  if (++channels_tried_ > most_channels_tried) return fail(Status::bad_gateway, "it keeps closing connections");
  stage_ = Stage::connecting;
  sent_ = 0;
  quiet_since_.reset();
  channel_ = &channels_->lend(*upstream_, *this, may_reuse);
  if (channel_->is_open()) start_asking();
}

void Exchange::on_writable() {
  quiet_since_.reset();
  if (stage_ != Stage::connecting) return;
  if (!parts_.pass.is_late()) return start_asking();
  // Calls that connected slowly would reach the vendor together, and among those that were granted since.
  stage_ = Stage::held;
  try {
    parts_.pass.ask_again();
  } catch (const BadRequest&) {
    break_off(Outcome::ignored, Status::unavailable, "the rules have just changed");
  }
}

void Exchange::start_asking() {
  stage_ = Stage::asking;
  quiet_since_.reset();
  if (parts_.intake.expects_continue() && !parts_.request.done() && !std::exchange(took_body_, true)) {
    link().output() += "HTTP/1.1 100 Continue\r\n\r\n";
  }
}

Session::State Exchange::state() const {
  if (is_tunnel()) return channel_->backed_up() ? Session::State::asking : Session::State::relaying;
  return awaits_client() ? Session::State::relaying : Session::State::waiting;
}

bool Exchange::awaits_client() const {
  return (stage_ == Stage::asking || stage_ == Stage::answering) && !parts_.request.done() &&
         !channel_->backed_up();
}

void Exchange::blame_client() {
  if (std::chrono::steady_clock::now() - began_ >= shortest_upstream_patience) client_to_blame_ = true;
}

std::size_t Exchange::consume(std::string_view input) {
  if (is_tunnel()) {
    quiet_since_.reset();
    channel_->send(input);
    return input.size();
  }
  RequestReader& request = parts_.request;
  std::string_view rest = input;
  took_body_ = true;
  try {
    for (std::size_t before = 0; rest.size() != before && !rest.empty() && !request.done();) {
      before = rest.size();
      const std::string_view data = request.take(rest);
      begin_piece(outgoing_, data.size(), request.head().delimiter);
      outgoing_ += data;
      end_piece(outgoing_, data.size(), request.head().delimiter);
    }
  } catch (const BadRequest& error) {
    owner_->distrust_input();
    break_off(Outcome::ignored, Status::bad_request, error.what());
    return input.size();
  }
  if (request.done()) end_body(outgoing_, request.head(), request.head().delimiter, &parts_.pass.route());
  asked_ = std::chrono::steady_clock::now();  // a slow client is not a slow upstream
  if (quiet_since_) *quiet_since_ += earned_by_byte * static_cast<std::int64_t>(input.size() - rest.size());
  if (request.done() || quiet_since_ > asked_) quiet_since_.reset();
  return input.size() - rest.size();
}

void Exchange::pass_on() {
  if (stage_ < Stage::asking || sent_ == outgoing_.size()) return;
  channel_->send(std::string_view(outgoing_).substr(sent_));
  repeatable_ = repeatable_ && outgoing_.size() <= most_kept_to_repeat;
  if (!repeatable_) outgoing_.clear();
  sent_ = outgoing_.size();
}

void Exchange::on_room() {
  if (channel_ == nullptr) return;
  blame_client();
  channel_->read_on();
}

bool Exchange::retry_if_stale() {
  if (stage_ != Stage::asking || !repeatable_ || !channel_->was_stale()) return false;
  drop_channel(false);
  unparsed_.clear();
  response_.reset(parts_.request.head().method == "HEAD");
  connect(false);
  return true;
}

void Exchange::on_end(Channel::Ending ending, std::string_view cause) {
  if (held()) return drop_channel(false);
  if (ending == Channel::Ending::starved) return fail_for_want(cause);
  const bool orderly = ending == Channel::Ending::closed;
  if (is_tunnel()) return complete(false);
  if (stage_ == Stage::answering && orderly && response_.head().delimiter == Delimiter::close) {
    take_body({}, true);
    return complete(false);
  }
  if (!retry_if_stale()) fail(Status::bad_gateway, cause);
}

void Exchange::tick(Instant now) {
  if (!active() || held()) return;
  // The connection itself times a client that does not read.
  if (!quiet_since_ || link().backed_up()) quiet_since_ = now;
  if (std::chrono::floor<Duration>(now - *quiet_since_) < patience()) return;
  link().resume();
  time_out();
}

Duration Exchange::patience() const {
  const routes::UpstreamTimeouts& timeouts = parts_.pass.route().forwarding->timeouts;
  if (stage_ == Stage::connecting) return timeouts.connect;
  if (stage_ == Stage::asking) return awaits_client() ? client_timeout_ : timeouts.response;
  return is_tunnel() ? timeouts.websocket : timeouts.idle;
}

void Exchange::time_out() {
  if (is_tunnel()) return complete(false);
  if (awaits_client()) {
    owner_->distrust_input();
    return break_off(Outcome::ignored, Status::request_timeout, "the request took too long to arrive");
  }
  fail(Status::gateway_timeout, stage_ == Stage::connecting ? "no connection in time" : "no answer in time");
}

void Exchange::fail(Status status, std::string_view cause) {
  log::write({"upstream_failed", log::Level::warning, failures_logged_a_minute},
             "gateway: the upstream " + upstream_->authority + " failed: " + std::string(cause),
             {{"route", parts_.pass.route().origin}});
  if (awaits_client()) blame_client();
  // The cause stays in the log, since the client may be anyone.
  const bool reached = stage_ >= Stage::asking;
  break_off(client_to_blame_ ? Outcome::ignored : Outcome::failed, status,
            !reached                            ? "the upstream could not be reached, and the request was not sent"
            : status == Status::gateway_timeout ? "the upstream did not answer in time"
                                                : "the upstream gave no valid answer");
}

void Exchange::fail_for_want(std::string_view cause) {
  log::write(log::rare("gateway_starved", log::Level::error),
             "gateway: cannot open a connection to an upstream: " + std::string(cause));
  break_off(Outcome::ignored, Status::unavailable, "the gateway is overloaded, and the request was not sent");
}

void Exchange::break_off(Outcome outcome, Status status, std::string_view detail) {
  const bool answered = stage_ >= Stage::answering;
  finish(outcome, false);
  if (!answered) return owner_->on_failed(status, detail);
  if (delimiter_ == Delimiter::close) link().end_abruptly();
  owner_->on_done(true);
}

void Exchange::finish(Outcome outcome, bool reusable) {
  parts_.pass.settle(verdict_ == Outcome::failed ? verdict_ : outcome, latency_);
  drop_channel(reusable);
  stage_ = Stage::none;
  recycle(outgoing_);
  recycle(unparsed_);
}

void Exchange::abandon() {
  if (stage_ >= Stage::asking) return finish(Outcome::ignored, false);
  drop_channel(held());
  stage_ = Stage::none;
  outgoing_.clear();
}

void Exchange::drop_channel(bool reusable) {
  if (channel_ != nullptr) std::exchange(channel_, nullptr)->release(reusable);
}

}  // namespace weir::server::gateway
