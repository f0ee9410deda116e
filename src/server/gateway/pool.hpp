#pragma once

#include <memory>

#include "server/gateway/channel.hpp"

namespace weir::server::gateway {

/// A ChannelSource over real sockets, for links that have a poller.
std::shared_ptr<Channels> thread_pool(Link& link);

}  // namespace weir::server::gateway
