#pragma once

#include <cstddef>

#include "server/live_routes.hpp"
#include "server/session.hpp"
#include "server/token.hpp"
#include "weir/engine.hpp"

namespace weir::envoy {
class Service;
}

namespace weir::server::explain {
class Desk;
}

namespace weir::server::http {

inline constexpr std::size_t max_batch_items = 10'000;

/// Sessions that serve /v1 and, given Envoy's service, /json and /healthcheck. /v1/explain needs a desk.
SessionFactory api_sessions(Engine& engine, const LiveRoutes& routes, const Token* token,
                            const envoy::Service* envoy = nullptr, explain::Desk* desk = nullptr);

}  // namespace weir::server::http
