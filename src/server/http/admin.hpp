#pragma once

#include <cstdint>
#include <functional>
#include <string_view>
#include <vector>

#include "server/session.hpp"
#include "server/token.hpp"

namespace weir::server::http {

/// A counter if its name ends in `_total`, and otherwise a gauge.
struct Metric {
  std::string_view name;
  std::string_view help;
  std::uint64_t value;
};

/// It is called from any thread.
using MetricSource = std::function<std::vector<Metric>()>;

/// Sessions that serve /metrics.
SessionFactory admin_sessions(MetricSource metrics, const Token* token);

}  // namespace weir::server::http
