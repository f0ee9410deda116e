#pragma once

// From an HTTP request to a request for the engine. Nothing here knows how the HTTP request arrived.

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "routes/client.hpp"
#include "routes/forwarding.hpp"
#include "routes/path_pattern.hpp"
#include "routes/route_index.hpp"
#include "routes/source.hpp"
#include "weir/error.hpp"
#include "weir/request.hpp"

namespace weir::routes {

/// In the order of Priority.
inline constexpr auto priority_words = std::to_array<std::string_view>({"low", "normal", "high"});

struct RouteAttribute {
  std::string name;
  Source source;
  bool needed = false;  ///< a limit cannot do without it
  bool in_key = false;  ///< a limit counts by it
};

struct Route {
  /// Whether an attribute or the priority comes from this header.
  [[nodiscard]] bool reads_header(std::string_view name) const;

  std::string origin;  ///< "FILE:LINE"
  std::vector<PathPattern> paths;
  std::vector<std::string> methods;  ///< in upper case; empty for all
  std::vector<std::string> hosts;    ///< globs, in normal form; empty for all

  std::string policy;                 ///< empty if its requests just pass
  std::vector<RouteAttribute> attrs;  ///< only those that the policy looks at
  ClientNames clients;
  bool needs_release = false;
  bool paced = false;  ///< a leaky bucket's queue may admit a request with a delay

  Duration wait{};
  std::optional<std::int64_t> cost;
  Priority priority = Priority::normal;
  std::optional<Source> priority_from;

  std::optional<Forwarding> forwarding;  ///< nothing if it has no upstream
};

/// An HTTP request as its client sent it. What is not known is empty.
struct Visit {
  std::string_view method;
  std::string_view host;
  std::string_view target;
  std::optional<Ip> client;
  Headers headers;
};

/// The answer depends on the method, the host or the client, and the visit does not have it.
class UnknownPart : public Error {
 public:
  explicit UnknownPart(Source::Kind part) : Error(Source{part}.description() + " is not known"), part_(part) {}
  [[nodiscard]] Source::Kind part() const { return part_; }

 private:
  Source::Kind part_;
};

/// A visit's route, and the values of that route's attributes.
struct Routed {
  const Route* route;
  std::vector<std::string> values;  ///< empty where absent
  Priority priority = Priority::normal;

  /// It views this and the route.
  [[nodiscard]] Request request() const;
  /// The first needed attribute that is absent, or null.
  [[nodiscard]] const RouteAttribute* lacking() const;
};

struct Router {
  explicit Router(std::vector<Route> in_order = {}, std::optional<TrustedProxies> trusted = {})
      : routes(std::move(in_order)), trusted_proxies(std::move(trusted)) {}

  /// By the first route that matches; nothing if none does, or if it has no policy. Throws UnknownPart, and
  /// BadRequest for a visit that the application could read in two ways.
  [[nodiscard]] std::optional<Routed> route(const Visit& visit) const;
  /// The same, but also for a route with no policy.
  [[nodiscard]] std::optional<Routed> find(const Visit& visit) const;

  const std::vector<Route> routes;
  const std::optional<TrustedProxies> trusted_proxies;  ///< nothing if the rules do not say
  const RouteIndex index{routes};
};

}  // namespace weir::routes
