#pragma once

// weir::redis: a store that many processes share.

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "weir/clock.hpp"
#include "weir/stats.hpp"
#include "weir/store.hpp"

namespace weir {

namespace detail {
class RedisBackend;
}

enum class Severity : std::uint8_t { info, warning };

struct RedisOptions {
  static constexpr std::uint32_t max_weight = 1'000'000;
  static constexpr std::uint32_t max_hash_tags = 16'384;
  static constexpr Duration max_timeout = std::chrono::minutes{1};

  /// Begins every key and channel. Nodes with the same prefix share their limits. Up to 128 of `A-Za-z0-9_.:/-`.
  std::string prefix = "weir";
  /// How long Redis has to answer, from 1 ms. Past it, each policy's `on_store_failure` decides.
  Duration timeout = std::chrono::milliseconds{100};
  /// This node's claim on prefetched limits, and its share of each limit while Redis is away.
  std::uint32_t weight = 1;
  /// How many slots of a Cluster the keys are spread over. All nodes must agree.
  std::uint32_t hash_tags = 64;
  /// Whether a refusal is repeated without asking Redis, until its retry time and for 100 ms at most.
  bool remember_refusals = true;

  /// For TLS. With no `ca_file` the system's authorities are trusted.
  std::filesystem::path ca_file{};
  std::filesystem::path cert_file{};
  std::filesystem::path key_file{};

  /// For tests and replays: counts under a prefix of its own, which it deletes at the end. Every answer comes from
  /// Redis, with nothing remembered or prefetched, and a failure throws StoreDown.
  bool scratch = false;
  /// Caps what this node keeps itself. A `clock` here stands in for Redis's too, and keys then live a day or more.
  MemoryOptions memory{};
  /// Told of outages and recoveries, on any thread. If empty, they go to standard error.
  std::function<void(Severity, std::string_view)> log{};
  /// For a process that only peeks and explains: it does not count as a node, so no other's share changes.
  bool unlisted = false;
};

struct RedisStats {
  bool connected = false;        ///< to every primary
  std::size_t nodes = 0;         ///< alive at the last heartbeat, with this one
  std::uint64_t calls = 0;       ///< of the script
  std::uint64_t errors = 0;      ///< calls that failed or went unanswered
  std::uint64_t degraded = 0;    ///< answers given without Redis
  std::uint64_t remembered = 0;  ///< refusals repeated without asking
  MemoryStats memory{};          ///< what this node keeps itself
  Histogram latency{};           ///< of the calls that were answered
  Duration degraded_time{};      ///< for which some primary has been unreachable
};

/// A node that uses the same Redis and prefix.
struct RedisNode {
  std::string name;
  std::uint32_t weight = 1;
  double share = 1;  ///< of each limit, while Redis is away
  bool self = false;
};

/// A store on Redis 6.2 or later, or Valkey. Thread-safe. It runs threads of its own, and survives a fork.
class RedisStore : public Store {
 public:
  /// Connects. Throws InvalidRule for a URL or option that makes no sense, and StoreDown if Redis cannot be
  /// reached or turns this node away.
  explicit RedisStore(std::string_view url, const RedisOptions& options = {});

  /// Throws InvalidRule as the constructor would, without connecting.
  static void validate(std::string_view url, const RedisOptions& options = {});

  [[nodiscard]] RedisStats stats() const;
  /// As of the last heartbeat.
  [[nodiscard]] std::vector<RedisNode> nodes() const;

 private:
  [[nodiscard]] detail::RedisBackend& redis() const;
};

/// The store that a rules file names: `weir::open_store(rules.store, rules.redis)`. "memory" gives a MemoryStore.
Store open_store(std::string_view url, const RedisOptions& options = {});

}  // namespace weir
