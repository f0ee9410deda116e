#pragma once

#include <functional>
#include <string>

#include "server/session.hpp"
#include "server/token.hpp"

namespace weir::server::http {

/// Gives Prometheus's text. It is called from any thread.
using MetricSource = std::function<std::string()>;

/// Sessions that serve /metrics.
SessionFactory admin_sessions(MetricSource metrics, const Token* token);

}  // namespace weir::server::http
