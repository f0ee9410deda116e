#pragma once

#include <string>
#include <vector>

#include "system/published.hpp"
#include "weir/rules.hpp"

namespace weir::server {

/// The routes of the rules in force. Thread-safe.
class LiveRoutes {
 public:
  /// One thread's hold on the routes.
  class Reader {
   public:
    explicit Reader(const LiveRoutes& live) : live_(&live) {}
    /// It lasts until the next call.
    const routes::Router& current() { return hold_.latest(live_->router_); }

   private:
    const LiveRoutes* live_;
    detail::Published<routes::Router>::Hold hold_;
  };

  explicit LiveRoutes(const Rules& rules) { replace(rules); }
  /// Logs route_warnings().
  void replace(const Rules& rules);

 private:
  detail::Published<routes::Router> router_;
};

/// A line for each route that is valid and that neither forward-auth nor the gateway can serve.
std::vector<std::string> route_warnings(const Rules& rules);
/// Why forward-auth cannot serve a route with this policy.
std::string needs_release_message(const std::string& policy);

}  // namespace weir::server
