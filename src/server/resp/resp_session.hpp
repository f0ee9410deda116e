#pragma once

#include "server/session.hpp"
#include "server/token.hpp"
#include "weir/engine.hpp"

namespace weir::server::resp {

/// Sessions that speak the Redis protocol.
SessionFactory sessions(Engine& engine, const Token* token);

}  // namespace weir::server::resp
