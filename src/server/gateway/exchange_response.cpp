// The response's way back.

#include <utility>

#include "server/gateway/exchange.hpp"
#include "server/gateway/rewriting.hpp"

namespace weir::server::gateway {

void Exchange::on_bytes(std::string_view bytes) {
  if (stage_ != Stage::asking) quiet_since_.reset();  // a head has one deadline, however it trickles in
  if (held()) return drop_channel(false);
  if (is_tunnel()) return link().relay(bytes);
  std::string joined;
  if (!unparsed_.empty()) bytes = joined = std::move(unparsed_.append(bytes));
  try {
    unparsed_ = read_response(bytes);
  } catch (const BadRequest& error) {
    return fail(http::Status::bad_gateway, error.what());
  }
  if (!unparsed_.empty()) repeatable_ = false;
}

std::string_view Exchange::read_response(std::string_view bytes) {
  for (std::size_t before = 0; bytes.size() != before && !bytes.empty();) {
    before = bytes.size();
    const bool in_head = !response_.head_done();
    const std::string_view data = response_.take(bytes);
    if (in_head && !response_.head_done()) {
      repeatable_ = false;
    } else if (in_head && !take_head(bytes)) {
      return {};
    }
    if (stage_ != Stage::answering) continue;
    take_body(data, response_.done());
    if (!response_.done()) continue;
    complete(bytes.empty() && response_.head().keep_alive && parts_.request.done() && sent_ == outgoing_.size());
    return {};
  }
  return bytes;
}

bool Exchange::take_head(std::string_view rest) {
  const Head& response = response_.head();
  // Some servers say 408 as they close an idle connection.
  if (response.status == 408 && retry_if_stale()) return false;
  repeatable_ = false;
  if (response.status < 100) throw BadRequest("its status is under 100");
  if (response.status >= 200 || response.status == 101) {
    latency_ = std::chrono::ceil<Duration>(std::chrono::steady_clock::now() - asked_);
    quiet_since_.reset();
    if (response.status == 101) return open_tunnel(rest);
    begin_response();
    return true;
  }
  if (response.status != 100 && !parts_.request.head().http10) {  // the gateway gives its own 100
    append_response_head(link().output(), response, Delimiter::none);
    link().output() += "\r\n";
  }
  response_.reset(parts_.request.head().method == "HEAD");
  return true;
}

bool Exchange::open_tunnel(std::string_view rest) {
  if (!parts_.intake.wants_websocket() || !response_.head().fields.upgrades_to_websocket()) {
    throw BadRequest("it switched to a protocol that was not asked for");
  }
  std::string& out = link().output();
  append_response_head(out, response_.head(), Delimiter::none);
  out.append(websocket_headers).append("\r\n").append(rest);
  stage_ = Stage::tunnel;
  last_ = true;
  return false;
}

void Exchange::begin_response() {
  const Head& response = response_.head();
  const routes::Forwarding& forwarding = *parts_.pass.route().forwarding;
  http::Framing framing = owner_->framing();
  delimiter_ = response.delimiter;
  if (delimiter_ >= Delimiter::chunks) delimiter_ = framing.http10 ? Delimiter::close : Delimiter::chunks;
  // After an early response the rest of the request may never be read.
  last_ = framing.last = framing.last || delimiter_ == Delimiter::close || !parts_.request.done();
  if (awaits_client()) blame_client();
  // Anyone can get a 501 from a healthy server, with a method that it does not know.
  if (client_to_blame_ || response.status == 501) {
    verdict_ = Outcome::ignored;
  } else if (response.status >= 500) {
    verdict_ = Outcome::failed;
  }

  std::string& out = link().output();
  append_response_head(out, response, delimiter_);
  const bool granted = parts_.pass.granted();
  if (granted && !forwarding.outbound) http::append_limit_headers(out, parts_.pass.decision());
  const auto signs = granted ? std::span(forwarding.stop_signs) : std::span<const routes::StopSign>();
  if (const routes::StopSign* sign = lookout_.read_head(signs, response)) {
    const auto seconds = std::chrono::ceil<std::chrono::seconds>(obey(*sign)).count();
    if (response.fields.find("Retry-After").empty()) out += "Retry-After: " + std::to_string(seconds) + "\r\n";
  }
  http::end_head(out, framing);
  stage_ = Stage::answering;
}

void Exchange::take_body(std::string_view data, bool last) {
  if (const routes::StopSign* sign = lookout_.read_body(data, last)) obey(*sign);
  if (last)
    parts_.pass.settle(verdict_, latency_);  // before the client can see the end, and ask for the slot again
  begin_piece(link().output(), data.size(), delimiter_);
  link().relay(data);
  end_piece(link().output(), data.size(), delimiter_);
  if (last) end_body(link().output(), response_.head(), delimiter_);
}

Duration Exchange::obey(const routes::StopSign& sign) {
  const Duration length = pause_length(sign, response_.head());
  if (length > Duration::zero()) parts_.pass.pause(sign, length);
  if (verdict_ == Outcome::ok) verdict_ = Outcome::ignored;  // a quick refusal says nothing of the vendor's health
  return length;
}

void Exchange::complete(bool reusable) {
  finish(verdict_, reusable);
  owner_->on_done(last_);
}

}  // namespace weir::server::gateway
