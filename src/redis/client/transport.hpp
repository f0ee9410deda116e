#pragma once

#include "net/address.hpp"
#include "net/waiting.hpp"

namespace weir::redis::transport {

using namespace net;

}  // namespace weir::redis::transport
