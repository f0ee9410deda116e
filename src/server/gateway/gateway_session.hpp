#pragma once

#include "server/gateway/channel.hpp"
#include "server/live_routes.hpp"
#include "server/session.hpp"
#include "weir/engine.hpp"

namespace weir::server::gateway {

/// A reverse proxy over `routes`. `client_timeout` is how long a request's body may stall.
SessionFactory sessions(Engine& engine, const LiveRoutes& routes, ChannelSource channels, Duration client_timeout);

}  // namespace weir::server::gateway
