#pragma once

#include "envoy/service.hpp"
#include "server/session.hpp"
#include "server/token.hpp"

namespace weir::server::grpc {

/// Sessions that serve Envoy's rate limit service and gRPC health. They see to `timeouts.idle` themselves, since a
/// client must be warned before an idle connection closes.
SessionFactory sessions(const envoy::Service& service, const Token* token, Timeouts timeouts);

}  // namespace weir::server::grpc
