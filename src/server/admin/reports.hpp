#pragma once

// The dashboard's readings, as members of a JSON object. docs/dashboard.md describes them.

#include <cstdint>
#include <string_view>
#include <vector>

#include "server/admin/fleet.hpp"
#include "server/admin/history.hpp"
#include "server/admin/hot_keys.hpp"
#include "server/admin/json.hpp"
#include "server/alerts/alert.hpp"
#include "server/storage.hpp"
#include "weir/policy.hpp"

namespace weir::server::admin {

/// Each policy's last minute, and their sum.
void report_policies(Json& json, const EngineStats& stats, const History& history);
/// `policy` is null for one that is not in the rules, such as a domain of Envoy's.
void report_policy(Json& json, const PolicyStats& stats, const Policy* policy);
/// A series for each of `policies`, over the last `seconds`.
void report_traffic(Json& json, const History& history, const std::vector<std::string_view>& policies,
                    std::int64_t seconds);
void report_keys(Json& json, const HotKeys& keys, std::string_view policy);
void report_alerts(Json& json, const std::vector<alerts::Alert>& firing);
void report_store(Json& json, const Storage& storage);
void report_nodes(Json& json, const std::vector<RedisNode>& nodes, const Fleet::News& news);

}  // namespace weir::server::admin
