#include "server/access.hpp"

#include <sysexits.h>

#include <algorithm>
#include <array>
#include <vector>

#include "server/failure.hpp"
#include "text/words.hpp"

namespace weir::server {
namespace {

constexpr auto listener_names = std::to_array<std::string_view>({"http", "admin", "resp", "grpc", "gateway"});

bool among(std::string_view name, const auto& names) { return std::ranges::find(names, name) != names.end(); }

void check_listener_names(const std::string& flag, const std::vector<std::string>& names) {
  for (const std::string& name : names) {
    if (among(name, listener_names)) continue;
    throw Failure(EX_USAGE,
                  flag + ": unknown listener " + detail::quote(name) + detail::did_you_mean(name, listener_names));
  }
}

}  // namespace

Access::Access(const ServeOptions& options) : options_(&options) {
  check_listener_names("--no-auth", options.no_auth);
  check_listener_names("--no-tls", options.no_tls);
  if (options.tls_cert.empty() != options.tls_key.empty()) {
    throw Failure(EX_USAGE, "--tls-cert and --tls-key go together");
  }
  if (!options.token_file.empty()) token_.emplace(options.token_file);
  if (options.tls_cert.empty()) return;
  tls_.emplace(options.tls_cert, options.tls_key);
  grpc_tls_.emplace(options.tls_cert, options.tls_key, TlsContext::Offer::http2);
}

std::optional<Door> Access::door(const std::string& name, std::string_view address) const {
  if (address == "off") return std::nullopt;
  const bool open = name == "gateway" || among(name, options_->no_auth);
  const std::optional<TlsContext>& tls = name == "grpc" ? grpc_tls_ : tls_;
  Door made{.name = name,
            .address = Address::parse(address),
            .token = token_ && !open ? &*token_ : nullptr,
            .tls = tls && !among(name, options_->no_tls) ? &*tls : nullptr};
  if (!made.address.is_loopback() && !token_ && !open) {
    throw Failure(EX_CONFIG, "--" + name + " " + made.address.text() +
                                 " is not a loopback address, so it needs --token-file FILE, or --no-auth " + name +
                                 " to let in anyone who can reach it");
  }
  return made;
}

}  // namespace weir::server
