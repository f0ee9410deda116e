#pragma once

#include <cstddef>
#include <memory>
#include <string_view>

#include "server/live_routes.hpp"
#include "server/session.hpp"
#include "server/token.hpp"
#include "weir/engine.hpp"

namespace weir::envoy {
class Service;
}

namespace weir::server::http {

inline constexpr std::size_t max_batch_items = 10'000;

class Job;

/// Answers /v1/explain.
class Explainer {
 public:
  /// Null if too many are waiting.
  virtual std::unique_ptr<Job> ask(Link& link, std::string_view target, std::string_view body) = 0;

 protected:
  ~Explainer() = default;
};

/// Sessions that serve /v1 and, given Envoy's service, /json and /healthcheck. /v1/explain needs a desk.
SessionFactory api_sessions(Engine& engine, const LiveRoutes& routes, const Token* token,
                            const envoy::Service* envoy = nullptr, Explainer* desk = nullptr);

}  // namespace weir::server::http
