#pragma once

#include "redis/client/url.hpp"
#include "redis/client/waiting.hpp"

namespace weir::redis::transport {

/// A connected socket that never blocks. Looks the host up afresh. Throws Broken or Interrupted.
Descriptor connect_socket(const Address& address, const Patience& patience);

}  // namespace weir::redis::transport
