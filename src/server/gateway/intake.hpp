#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "routes/router.hpp"
#include "server/gateway/head.hpp"

namespace weir::server::gateway {

/// The other end of a client's connection.
struct Peer {
  Peer(std::string_view address, bool has_tls);

  routes::Ip ip;
  std::string text;
  bool tls;
};

/// The one reading of a request's head, by which it is both routed and forwarded.
class Intake {
 public:
  explicit Intake(Peer peer) : peer_(std::move(peer)) {}

  /// Nothing if no route forwards the request. What the other functions give then views `head`. Throws BadRequest.
  std::optional<routes::Routed> route(const Head& head, const routes::Router& router);

  [[nodiscard]] const Peer& peer() const { return peer_; }
  [[nodiscard]] bool trusts_peer() const { return trusted_; }
  [[nodiscard]] routes::Ip client() const { return client_; }
  /// The X-Forwarded-For of a trusted peer.
  [[nodiscard]] std::string_view earlier_hops() const { return earlier_hops_; }
  /// Empty if an HTTP/1.0 request names none.
  [[nodiscard]] std::string_view host() const { return host_; }
  /// The path and query, without the route's `strip_prefix`. The path may then be empty.
  [[nodiscard]] std::string_view target() const { return target_; }
  /// Whether it is `OPTIONS *`, which is routed as `/`.
  [[nodiscard]] bool about_whole_server() const { return whole_server_; }
  [[nodiscard]] bool expects_continue() const { return expects_continue_; }
  [[nodiscard]] bool wants_websocket() const { return websocket_; }

 private:
  void read_fields(const Head& head);
  void read_target(std::string_view target);
  bool strip(std::string_view prefix);

  Peer peer_;
  bool trusted_ = false;
  routes::Ip client_ = 0;
  std::string earlier_hops_;
  std::string_view host_;
  std::string_view target_;
  std::string resolved_target_;
  std::vector<routes::Header> headers_;
  bool whole_server_ = false;
  bool expects_continue_ = false;
  bool websocket_ = false;
};

}  // namespace weir::server::gateway
