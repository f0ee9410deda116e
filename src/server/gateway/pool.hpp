#pragma once

#include <cstddef>

#include "server/gateway/channel.hpp"

namespace weir::server::gateway {

/// So many connections to upstreams may be kept idle, beside the one that a client may be using.
inline constexpr double idle_for_each_client = 0.25;

/// Over real sockets, for links that have a poller. `clients` is the most that there can be on all the threads.
ChannelSource thread_pools(std::size_t clients, std::size_t threads);

}  // namespace weir::server::gateway
