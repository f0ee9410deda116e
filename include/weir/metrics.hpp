#pragma once

// Statistics as Prometheus reads them. All of this is in weir::core, whatever the store.

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "weir/engine.hpp"
#include "weir/redis.hpp"

namespace weir {

/// The slots of a concurrency limit that are held now, over all its keys. With Redis, those that this node granted.
struct SlotsInUse {
  std::string policy;
  std::string limit;
  std::int64_t count = 0;

  bool operator==(const SlotsInUse&) const = default;
};

struct StoreStats {
  MemoryStats memory{};  ///< with Redis, what this node keeps itself
  std::optional<RedisStats> redis{};
  std::vector<SlotsInUse> slots{};  ///< by policy and limit, leaving out those with none
};

/// Never waits for Redis. It takes time for each key that holds slots, and none for other keys.
StoreStats store_stats(const Store& store);

inline constexpr std::string_view prometheus_content_type = "text/plain; version=0.0.4; charset=utf-8";

/// Prometheus's text format. The names of policies, limits and overrides become labels, so they must be UTF-8.
std::string prometheus_text(const EngineStats& engine, const StoreStats& store);

/// `store` is the one that the engine was given.
inline std::string prometheus_text(const Engine& engine, const Store& store) {
  return prometheus_text(engine.stats(), store_stats(store));
}

}  // namespace weir
