#pragma once

#include <array>
#include <filesystem>
#include <optional>
#include <string_view>

#include "routes/forwarding.hpp"
#include "rules/field.hpp"
#include "weir/policy.hpp"

namespace weir::rules {

inline constexpr auto forwarding_keys = std::to_array<std::string_view>(
    {"upstream", "outbound", "fallback", "pause_on", "ca_file", "keep_host", "strip_prefix", "timeouts"});

/// Reads those keys of a route. Nothing if it has no upstream. `policy` is null if it has none, and relative paths
/// start from `folder`.
std::optional<routes::Forwarding> read_forwarding(const Field& route, const Policy* policy,
                                                  const std::filesystem::path& folder);

}  // namespace weir::rules
