#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "weir/rules.hpp"

namespace weir::server {

/// The routes of the rules in force. Thread-safe.
class LiveRoutes {
 public:
  /// One thread's hold on the routes, which takes the lock only after a reload.
  class Reader {
   public:
    explicit Reader(const LiveRoutes& live) : live_(&live) {}
    /// It lasts until the next call.
    const routes::Router& current();

   private:
    const LiveRoutes* live_;
    std::shared_ptr<const routes::Router> router_;
    std::uint64_t version_ = 0;
  };

  explicit LiveRoutes(const Rules& rules) { replace(rules); }
  /// Logs route_warnings().
  void replace(const Rules& rules);

 private:
  mutable std::mutex mutex_;
  std::shared_ptr<const routes::Router> router_;
  std::atomic<std::uint64_t> version_ = 0;
};

/// A line for each route that is valid and that neither forward-auth nor the gateway can serve.
std::vector<std::string> route_warnings(const Rules& rules);
/// Why forward-auth cannot serve a route with this policy.
std::string needs_release_message(const std::string& policy);

}  // namespace weir::server
