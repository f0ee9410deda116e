// Lines: a path pattern, a target, an X-Forwarded-For, a host and a Cookie.

#include "fuzz/fuzz.hpp"
#include "routes/router.hpp"
#include "routes/text.hpp"
#include "weir/rules.hpp"

using namespace weir;
using fuzz::require;

namespace {

const routes::Router& router() {
  static const Rules rules = parse_rules(R"(
policies:
  a: {limits: {x: {token_bucket: 1/s, per: [ip, host, path, k, q, c]}}, exempt: {ip: ["::1", "1::8/125"]}}
trusted_proxies: [10.0.0.0/8, "::1"]
routes:
  - {path: /n/*, policy: none}
  - {path: ["/u/{k}", "/**/{k}/*.x"], host: "*a", policy: a, attrs: {q: query.q, c: cookie.c}}
)");
  return *rules.router;
}

void check_path(std::string_view pattern_text, std::string_view encoded) {
  const routes::Path path = routes::Path::decoded_first(encoded);
  const std::string text = path.text();
  require(text.find("//") == std::string::npos && (text + '/').find("/../") == std::string::npos, "not normal");
  if (text.find('%') == std::string::npos) require(routes::Path::decoded_first(text).text() == text, "not stable");
  try {
    const routes::PathPattern pattern(pattern_text);
    if (!pattern.matches(path)) return;
    for (const std::string_view name : pattern.names()) require(!pattern.segment(name, path).empty(), "no segment");
  } catch (const InvalidRule& error) {
    require(*error.what() != '\0', "no cause");
  }
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  std::string_view rest = fuzz::text(data, size);
  const std::string_view pattern = routes::take_until(rest, '\n');
  const std::string_view target = routes::take_until(rest, '\n');
  const auto client = router().trusted_proxies->client_in(routes::take_until(rest, '\n'));
  const std::string_view host = routes::take_until(rest, '\n');
  const routes::Header cookie{"Cookie", rest};

  check_path(pattern, routes::Uri(target).path);
  if (client) require(routes::parse_ip(routes::ip_text(*client)) == client, "an address does not read back");
  try {
    const auto routed = router().route({"GET", host, target, client, {&cookie, 1}});
    if (routed) require((routed->request().attrs.size() == 6) == (routed->lacking() == nullptr), "miscounted");
  } catch (const Error& error) {
    require(*error.what() != '\0', "no cause");
  }
  return 0;
}
