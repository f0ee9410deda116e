#include "server/gateway/rewriting.hpp"

#include <algorithm>
#include <array>
#include <charconv>

#include "routes/text.hpp"
#include "server/gateway/append.hpp"
#include "server/http/reply.hpp"
#include "text/units.hpp"
#include "wire/answer.hpp"

namespace weir::server::gateway {
namespace {

using detail::same_word;

void append_delimiter(std::string& out, const Head& message, Delimiter delimiter) {
  if (delimiter == Delimiter::length) http::append_content_length(out, message.length);
  if (delimiter == Delimiter::chunks) out += "Transfer-Encoding: chunked\r\n";
}

/// What a trusted proxy says in this header, or else what the gateway saw.
std::string_view vouched(const Head& request, const Intake& intake, std::string_view name, std::string_view seen) {
  if (!intake.trusts_peer()) return seen;
  std::string_view list = request.fields.find(name);
  const std::string_view said = routes::take_last(list);
  return !said.empty() && routes::is_authority(said) ? said : seen;
}

void append_forwarding(std::string& out, const Head& request, const Intake& intake) {
  const Peer& peer = intake.peer();
  const std::string_view scheme = vouched(request, intake, "X-Forwarded-Proto", peer.tls ? "https" : "http");
  const std::string_view host = vouched(request, intake, "X-Forwarded-Host", intake.host());
  out += "X-Forwarded-For: ";
  if (!intake.earlier_hops().empty()) append(out, intake.earlier_hops(), ", ");
  append(out, peer.text, "\r\nX-Forwarded-Proto: ", scheme, "\r\n");

  // Proxies that know nothing of Forwarded pass on their client's, so it is never taken from one.
  std::string client = intake.client() == peer.ip ? peer.text : routes::ip_text(intake.client());
  if (client.find(':') != std::string::npos) client = std::string("\"[").append(client).append("]\"");
  if (host.empty()) return append(out, "Forwarded: for=", client, ";proto=", scheme, "\r\n");
  append(out, "X-Forwarded-Host: ", host, "\r\nForwarded: for=", client, ";host=\"", host, "\";proto=", scheme,
         "\r\n");
}

bool reads_bodies(const routes::Forwarding& forwarding) {
  return std::ranges::any_of(forwarding.stop_signs,
                             [](const routes::StopSign& sign) { return !sign.body.empty(); });
}

}  // namespace

void append_request_head(std::string& out, const Head& request, const Intake& intake, const routes::Route& route,
                         const routes::Upstream& upstream) {
  const routes::Forwarding& forwarding = *route.forwarding;
  const std::string_view root = upstream.prefix.empty() && !intake.target().starts_with('/') ? "/" : "";
  const std::string_view host = forwarding.keep_host && !intake.host().empty() ? intake.host() : upstream.authority;
  const std::string_view target = intake.about_whole_server() && upstream.prefix.empty() ? "*" : intake.target();
  append(out, request.method, " ", upstream.prefix, root, target, " HTTP/1.1\r\nHost: ", host, "\r\n");

  const bool uncompressed = reads_bodies(forwarding);
  const auto goes_on = [&](Role role, std::string_view name) {
    if (role == Role::forwarded_other) {
      return !forwarding.outbound && intake.trusts_peer() && name.find('_') == std::string_view::npos;
    }
    if (role == Role::expect) return !intake.expects_continue() && !request.http10;
    if (role != Role::other || (uncompressed && same_word(name, "Accept-Encoding"))) return false;
    return !request.fields.connection_has(name) || route.reads_header(name);
  };
  for (const Fields::Field& field : request.fields) {
    if (goes_on(field.role, request.fields.name(field))) out += request.fields.line(field);
  }
  if (uncompressed) out += "Accept-Encoding: identity\r\n";
  if (!forwarding.outbound) append_forwarding(out, request, intake);
  if (intake.wants_websocket()) out += websocket_headers;
  append_delimiter(out, request, request.delimiter);
  out += "\r\n";
}

void append_status_line(std::string& out, int status, std::string_view reason) {
  out += "HTTP/1.1 ";
  wire::append_number(out, status);
  append(out, " ", reason, "\r\n");
}

void append_response_head(std::string& out, const Head& response, Delimiter delimiter) {
  append_status_line(out, response.status, response.reason);
  const Fields& fields = response.fields;
  for (const Fields::Field& field : fields) {
    const bool one_hop = field.role == Role::hop || field.role == Role::connection || field.role == Role::upgrade;
    if (!one_hop && !fields.connection_has(fields.name(field))) out += fields.line(field);
  }
  if (response.status >= 200 && response.status != 204) append_delimiter(out, response, delimiter);
}

void begin_piece(std::string& out, std::size_t size, Delimiter delimiter) {
  if (delimiter != Delimiter::chunks || size == 0) return;
  std::array<char, 16> digits{};
  append(out, std::string_view(digits.data(), std::to_chars(digits.begin(), digits.end(), size, 16).ptr), "\r\n");
}

void end_piece(std::string& out, std::size_t size, Delimiter delimiter) {
  if (delimiter == Delimiter::chunks && size > 0) out += "\r\n";
}

void end_body(std::string& out, const Head& message, Delimiter delimiter, const routes::Route* route) {
  if (delimiter != Delimiter::chunks) return;
  out += "0\r\n";
  for (const Fields::Field& field : message.trailers) {
    const std::string_view name = message.trailers.name(field);
    if (field.role != Role::other || message.fields.connection_has(name)) continue;
    if (route == nullptr || !route->reads_header(name)) out += message.trailers.line(field);
  }
  out += "\r\n";
}

}  // namespace weir::server::gateway
