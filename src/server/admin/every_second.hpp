#pragma once

#include <cstdint>
#include <functional>
#include <stop_token>
#include <thread>

namespace weir::server::admin {

/// Calls `tick` at once and then on each second, with the whole seconds since the first call. Late ones are
/// skipped.
std::jthread every_second(std::function<void(std::int64_t second, const std::stop_token&)> tick);

}  // namespace weir::server::admin
