#include "routes/forwarding.hpp"

#include "routes/text.hpp"
#include "text/web_url.hpp"
#include "weir/error.hpp"

namespace weir::routes {

Upstream Upstream::parse(std::string_view url) {
  const std::optional<AbsoluteUrl> parts = AbsoluteUrl::parse(url);
  if (!parts) throw InvalidRule("upstream must begin with http:// or https://");
  if (url.find_first_of("@?#") != std::string_view::npos) {
    throw InvalidRule("upstream takes no user, password, query or fragment");
  }
  const std::optional<detail::WebUrl> place = detail::WebUrl::parse(url);
  if (!place || !is_authority(parts->authority)) {
    throw InvalidRule("upstream is not a URL such as http://127.0.0.1:9000");
  }
  Upstream upstream;
  upstream.tls = place->tls;
  upstream.host = place->host;
  upstream.port = place->port;
  upstream.authority = parts->authority;
  upstream.prefix = place->target.substr(0, place->target.find_last_not_of('/') + 1);
  upstream.identity = (upstream.tls ? "https://" : "http://") + upstream.authority;
  return upstream;
}

}  // namespace weir::routes
