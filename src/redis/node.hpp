#pragma once

#include <atomic>
#include <cstdint>
#include <mutex>
#include <span>
#include <string_view>
#include <thread>

#include "engine/wait_room.hpp"
#include "net/waiting.hpp"
#include "redis/arrears.hpp"
#include "redis/catalog.hpp"
#include "redis/grants.hpp"
#include "redis/heartbeat.hpp"
#include "redis/permits.hpp"
#include "redis/prefetch.hpp"
#include "redis/refusals.hpp"
#include "redis/script/script.hpp"
#include "redis/tickets.hpp"

namespace weir::redis {

/// This process's part in a Redis deployment: its connections, its thread, and all that it keeps meanwhile.
/// A forked child leaves its parent's alone and makes another.
class Node {
 public:
  /// Connects. Throws InvalidRule or StoreDown.
  Node(std::string_view url, const RedisOptions& its_options, const detail::Timeline& its_time,
       const detail::Hasher& hasher, const Catalog& its_catalog);
  Node(const Node&) = delete;
  Node& operator=(const Node&) = delete;
  ~Node();

  /// Whether this is the copy in a forked child.
  [[nodiscard]] bool left_behind() const;

  void serve(detail::WaitRoom* room);
  void call_first(std::span<const detail::Fingerprint> lines);
  /// Acts on a Notice's text.
  void hear(std::string_view message);

  const RedisOptions& options;
  const detail::Timeline& time;
  const Catalog& catalog;
  const NodeId id;
  std::atomic<std::uint64_t> degraded{0};
  std::atomic<std::uint64_t> remembered{0};
  std::atomic<bool> spoiled{false};  ///< a step has met a key that is not weir's, and that is yet to be logged

  Script script;
  Client client;
  KeyNames names;
  LocalShare local;
  Refusals refusals;
  Arrears arrears;
  Heartbeat heartbeat;
  Prefetcher prefetcher;
  Grants grants{*this};
  Tickets tickets{*this};
  Permits permits{*this};

 private:
  void run();
  [[nodiscard]] std::vector<bool> reachable_tags() const;
  void catch_up(const std::vector<bool>& reachable);
  void report_degraded();
  void count_prefetched(const ScriptRule& rule, detail::Fingerprint key, std::int64_t count);
  void erase_scratch_keys();

  std::uint64_t forks_;
  std::mutex room_mutex_;
  detail::WaitRoom* room_ = nullptr;
  std::uint64_t reported_ = 0;
  net::Bell stop_;
  std::thread thread_;
};

}  // namespace weir::redis
