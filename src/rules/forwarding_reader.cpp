#include "rules/forwarding_reader.hpp"

#include <algorithm>
#include <functional>
#include <string>
#include <vector>

#include "routes/text.hpp"
#include "text/units.hpp"
#include "text/words.hpp"
#include "weir/bounds.hpp"

namespace weir::rules {
namespace {

using namespace std::string_view_literals;
using detail::quote;
using detail::same_word;
using routes::Forwarding;
using routes::SetReply;
using routes::StopSign;
using routes::Upstream;

constexpr std::size_t longest_stop_text = 1024;

void read_span(const Field& map, std::string_view key, Duration& span) {
  const auto field = map.find(key);
  if (!field) return;
  span = field->parse(detail::parse_duration);
  if (span <= Duration::zero() || span > bounds::max_period) {
    field->fail(quote(key) + " is more than 0 and at most 366 days");
  }
}

int read_status(const Field& field) {
  const std::int64_t status = field.parse(detail::parse_count);
  if (status < 200 || status > 599) field.fail("a status is from 200 to 599");
  return static_cast<int>(status);
}

routes::UpstreamTimeouts read_timeouts(const Field& field) {
  field.allow_keys(std::array{"connect"sv, "response"sv, "idle"sv, "websocket"sv});
  routes::UpstreamTimeouts timeouts;
  read_span(field, "connect", timeouts.connect);
  read_span(field, "response", timeouts.response);
  read_span(field, "idle", timeouts.idle);
  read_span(field, "websocket", timeouts.websocket);
  return timeouts;
}

/// From a map that has `upstream`, and perhaps `ca_file`.
Upstream read_upstream(const Field& map, const std::filesystem::path& folder) {
  Upstream upstream = map.find("upstream")->parse(Upstream::parse);
  const auto file = map.find("ca_file");
  if (!file) return upstream;
  if (!upstream.tls) file->fail("ca_file is for an https:// upstream");
  upstream.ca_file = folder / file->text();
  std::error_code unknown;
  if (!std::filesystem::is_regular_file(upstream.ca_file, unknown)) {
    file->fail("ca_file " + quote(upstream.ca_file) + " is not a file");
  }
  const std::string text = file->blame([&] { return read_text(upstream.ca_file); });
  if (text.find("CERTIFICATE-----") == std::string::npos) file->fail("ca_file has no certificate in PEM form");
  // A reload that finds other authorities in the file must not use the old connections.
  upstream.identity.append(" ").append(std::to_string(std::hash<std::string>()(text)));
  return upstream;
}

void add_header(const Field& entry, SetReply& reply) {
  const std::string name = entry.key();
  const auto is_control = [](unsigned char byte) { return (byte < ' ' && byte != '\t') || byte == 0x7F; };
  if (name.empty() || !routes::is_visible(name) || name.find_first_of("\"(),/:;<=>?@[\\]{}") != std::string::npos) {
    entry.fail(quote(name) + " cannot name a header");
  }
  if (same_word(name, "Content-Length") || same_word(name, "Transfer-Encoding") || same_word(name, "Connection")) {
    entry.fail("the gateway writes " + quote(name) + " itself");
  }
  if (std::ranges::any_of(entry.text(), is_control)) entry.fail("a header's value is one line of text");
  reply.has_retry_after |= same_word(name, "Retry-After");
  reply.headers += name + ": " + entry.text() + "\r\n";
}

std::string_view likely_type(std::string_view body) {
  if (body.starts_with('{') || body.starts_with('[')) return "application/json";
  return body.starts_with('<') ? "text/html; charset=utf-8" : "text/plain; charset=utf-8";
}

SetReply read_set_reply(const Field& field) {
  SetReply reply;
  if (const auto status = field.find("status")) reply.status = read_status(*status);
  if (const auto body = field.find("body")) {
    reply.body = body->text();
    if (reply.status == 204 || reply.status == 304) body->fail("a reply with this status has no body");
  }
  bool typed = false;
  const auto headers = field.find("headers");
  for (const Field& entry : headers ? headers->entries() : std::vector<Field>()) {
    add_header(entry, reply);
    typed |= same_word(entry.key(), "Content-Type");
  }
  if (!typed && !reply.body.empty()) {
    reply.headers.append("Content-Type: ").append(likely_type(reply.body)).append("\r\n");
  }
  return reply;
}

decltype(Forwarding::fallback) read_fallback(const Field& field, const std::filesystem::path& folder) {
  if (field.is(Value::Kind::text) && routes::AbsoluteUrl::parse(field.text())) return field.parse(Upstream::parse);
  if (field.find("upstream")) {
    field.allow_keys(std::array{"upstream"sv, "ca_file"sv});
    return read_upstream(field, folder);
  }
  field.allow_keys(std::array{"status"sv, "headers"sv, "body"sv, "upstream"sv});
  return read_set_reply(field);
}

StopSign read_stop_sign(const Field& field, const Policy& policy) {
  if (field.is(Value::Kind::text)) return {{read_status(field)}, {}};
  field.allow_keys(std::array{"status"sv, "body"sv, "for"sv, "at_most"sv, "limit"sv});
  StopSign sign;
  const auto statuses = field.find("status");
  for (const Field& item : statuses ? statuses->items() : std::vector<Field>()) {
    sign.statuses.push_back(read_status(item));
  }
  if (const auto body = field.find("body")) {
    routes::append_without_space(sign.body, body->text());
    if (sign.body.empty() || sign.body.size() > longest_stop_text) body->fail("body takes 1 to 1024 bytes of text");
  }
  if (sign.statuses.empty() && sign.body.empty()) sign.statuses = {429};
  read_span(field, "for", sign.length);
  sign.at_most = std::max(sign.at_most, sign.length);
  read_span(field, "at_most", sign.at_most);
  if (const auto limit = field.find("limit")) {
    std::vector<std::string_view> names;
    names.reserve(policy.limits.size());
    for (const Limit& known : policy.limits) names.emplace_back(known.name);
    sign.limit = names[limit->choice(names)];
  }
  return sign;
}

std::vector<StopSign> read_stop_signs(const std::optional<Field>& field, const Policy& policy) {
  std::vector<StopSign> signs;
  if (field && field->is(Value::Kind::text) && same_word(field->text(), "none")) return signs;
  for (const Field& item : field ? field->items() : std::vector<Field>()) {
    signs.push_back(read_stop_sign(item, policy));
  }
  signs.push_back({{429}, {}});
  return signs;
}

std::string read_prefix(const Field& field) {
  const std::string& text = field.text();
  if (!text.starts_with('/') || !routes::is_visible(text) || text.find_first_of("*{}?#") != std::string::npos) {
    field.fail("strip_prefix is the start of a path, such as /vendor, with no pattern in it");
  }
  return text.substr(0, text.find_last_not_of('/') + 1);
}

}  // namespace

std::optional<Forwarding> read_forwarding(const Field& route, const Policy* policy,
                                          const std::filesystem::path& folder) {
  if (!route.find("upstream")) {
    for (const std::string_view key : forwarding_keys) {
      if (const auto field = route.find(key)) field->fail(quote(key) + " is for a route with an \"upstream\"");
    }
    return std::nullopt;
  }
  Forwarding forwarding;
  forwarding.upstream = read_upstream(route, folder);
  if (const auto outbound = route.find("outbound")) forwarding.outbound = outbound->truth();
  const auto keep_host = route.find("keep_host");
  forwarding.keep_host = keep_host ? keep_host->truth() : !forwarding.outbound;
  if (const auto prefix = route.find("strip_prefix")) forwarding.strip_prefix = read_prefix(*prefix);
  if (const auto timeouts = route.find("timeouts")) forwarding.timeouts = read_timeouts(*timeouts);
  if (const auto fallback = route.find("fallback")) forwarding.fallback = read_fallback(*fallback, folder);

  const auto pause_on = route.find("pause_on");
  if (forwarding.outbound && policy != nullptr) {
    forwarding.stop_signs = read_stop_signs(pause_on, *policy);
  } else if (pause_on) {
    pause_on->fail("\"pause_on\" is for a route with a policy and outbound: true");
  }
  return forwarding;
}

}  // namespace weir::rules
