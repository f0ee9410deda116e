#pragma once

// The messages of rls.proto. Readers throw BadRequest.

#include <cstdint>
#include <span>
#include <string>
#include <string_view>

#include "envoy/messages.hpp"

namespace weir::envoy {

/// The result lasts until this thread reads another.
const Query& read_query(std::string_view message);
void append_answer(std::string& out, const Answer& answer);

/// Numbered as on the wire.
enum class Health : std::uint8_t { serving = 1, not_serving, service_unknown };

/// The service that a health check asks about.
std::string read_health_check(std::string_view message);
void append_health(std::string& out, Health health);
void append_health_list(std::string& out, std::span<const std::string_view> services, Health health);

}  // namespace weir::envoy
