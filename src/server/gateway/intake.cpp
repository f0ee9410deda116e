#include "server/gateway/intake.hpp"

#include "routes/path.hpp"
#include "routes/text.hpp"
#include "text/units.hpp"

namespace weir::server::gateway {
namespace {

/// As RFC 3986 resolves it, with `%2E` taken for a dot.
std::string without_dot_segments(std::string_view path) {
  std::string resolved;
  while (!path.empty()) {
    const std::string_view segment = path.substr(0, path.find('/', 1));
    path.remove_prefix(segment.size());
    const std::string name = routes::percent_decoded(segment.substr(1));
    if (name == ".." && !resolved.empty()) resolved.erase(resolved.rfind('/'));
    if (name != "." && name != "..") {
      resolved += segment;
    } else if (path.empty()) {
      resolved += '/';
    }
  }
  return resolved.empty() ? "/" : resolved;
}

}  // namespace

Peer::Peer(std::string_view address, bool has_tls)
    : ip(routes::parse_ip(address).value_or(0)), text(routes::ip_text(ip)), tls(has_tls) {}

std::optional<routes::Routed> Intake::route(const Head& head, const routes::Router& router) {
  trusted_ = router.trusted_proxies && router.trusted_proxies->contains(peer_.ip);
  read_fields(head);
  whole_server_ = head.target == "*" && head.method == "OPTIONS";
  read_target(whole_server_ ? std::string_view("/") : head.target);
  if (!routes::is_authority(host_)) throw BadRequest("the host is not a name or an address");
  client_ = trusted_ ? router.trusted_proxies->client_in(earlier_hops_).value_or(peer_.ip) : peer_.ip;
  websocket_ = head.fields.upgrades_to_websocket() && head.method == "GET" && !head.http10 &&
               head.delimiter != Delimiter::chunks && (head.delimiter == Delimiter::none || head.length == 0);
  try {
    std::optional<routes::Routed> routed = router.find({head.method, host_, target_, client_, headers_});
    if (routed && !(routed->route->forwarding && strip(routed->route->forwarding->strip_prefix))) routed.reset();
    return routed;
  } catch (const routes::UnknownPart& unknown) {
    throw BadRequest(unknown.what());
  }
}

void Intake::read_fields(const Head& head) {
  headers_.clear();
  recycle(earlier_hops_);
  host_ = {};
  expects_continue_ = false;
  int hosts = 0;
  for (const Fields::Field& field : head.fields) {
    const routes::Header header{head.fields.name(field), head.fields.value(field)};
    if (field.role >= Role::forwarded && !trusted_) continue;
    headers_.push_back(header);
    if (field.role == Role::host) {
      host_ = header.value;
      ++hosts;
    } else if (field.role == Role::expect) {
      expects_continue_ |= !head.http10 && detail::same_word(header.value, "100-continue");
    } else if (field.role == Role::forwarded && detail::same_word(header.name, "X-Forwarded-For")) {
      earlier_hops_.append(earlier_hops_.empty() ? "" : ", ").append(header.value);
    }
  }
  if (hosts > 1 || (hosts == 0 && !head.http10)) throw BadRequest("a request has one Host header");
}

void Intake::read_target(std::string_view target) {
  if (!target.starts_with('/')) {
    const auto url = routes::AbsoluteUrl::parse(target);
    if (!url) throw BadRequest("the target is not a path");
    host_ = url->authority;
    target = url->rest;
  }
  if (target.find('#') != std::string_view::npos) throw BadRequest("the target has a fragment");
  target_ = target;
  const std::string_view path = target.substr(0, target.find('?'));
  const bool may_have_dots = path.find('%') != std::string_view::npos || path.find("..") != std::string_view::npos;
  if (!path.empty() && !(may_have_dots && routes::Path::decoded_first(path).climbed())) return;

  // Servers differ on `..`, so none is sent on.
  resolved_target_ = without_dot_segments(path);
  if (routes::Path::decoded_first(resolved_target_).climbed()) throw BadRequest("the path can be read in two ways");
  target_ = resolved_target_.append(target.substr(path.size()));
}

bool Intake::strip(std::string_view prefix) {
  if (!detail::same_word(target_.substr(0, prefix.size()), prefix)) return false;
  target_.remove_prefix(prefix.size());
  return target_.empty() || target_.front() == '/' || target_.front() == '?';
}

}  // namespace weir::server::gateway
