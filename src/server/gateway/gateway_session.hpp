#pragma once

#include "server/gateway/channel.hpp"
#include "server/live_routes.hpp"
#include "server/session.hpp"
#include "weir/engine.hpp"

namespace weir::server::gateway {

struct Settings {
  Duration client_timeout;  ///< how long a request's body may stall
  bool shared_store;        ///< so that a call to the engine may have to wait for an answer
};

/// A reverse proxy over `routes`.
SessionFactory sessions(Engine& engine, const LiveRoutes& routes, ChannelSource channels, Settings settings);

}  // namespace weir::server::gateway
