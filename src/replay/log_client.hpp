#pragma once

#include <optional>
#include <string>
#include <vector>

#include "replay/input/column_names.hpp"
#include "replay/input/recording.hpp"
#include "routes/router.hpp"

namespace weir::replay {

/// Finds a row's client as the server would: the peer, or whom a trusted proxy names.
class LogClient {
 public:
  LogClient(const routes::Router* router, Recording& recording)
      : recording_(&recording), peer_(recording.ask_for("ip")) {
    if (router != nullptr && router->trusted_proxies) {
      trusted_ = &*router->trusted_proxies;
      forwarded_ = recording.ask_for(forwarded_column);
    }
  }

  /// Once the recording has been read.
  void add_note(std::vector<std::string>& notes) const {
    if (trusted_ == nullptr && recording_->presence(forwarded_column) == Presence::yes) {
      notes.emplace_back("the log has X-Forwarded-For, which was not used: no proxy is in trusted_proxies");
    }
  }

  [[nodiscard]] std::string_view peer(const Event& row) const { return value_in(row, peer_); }
  /// Only one spelling of an IPv4 address is accepted, so it is its own name, as is what is no address.
  [[nodiscard]] bool is_own_name(const Event& row) const {
    return peer(row).find(':') == std::string_view::npos && !is_forwarded(row);
  }

  /// Nothing if the peer is not an address.
  [[nodiscard]] std::optional<routes::Ip> address(const Event& row) const {
    const std::optional<routes::Ip> given = routes::parse_ip(peer(row));
    if (!given || !is_forwarded(row) || !trusted_->contains(*given)) return given;
    return trusted_->client_in(value_in(row, forwarded_)).value_or(*given);
  }

 private:
  [[nodiscard]] bool is_forwarded(const Event& row) const { return !value_in(row, forwarded_).empty(); }

  const Recording* recording_;
  Column peer_;
  Column forwarded_;
  const routes::TrustedProxies* trusted_ = nullptr;
};

}  // namespace weir::replay
