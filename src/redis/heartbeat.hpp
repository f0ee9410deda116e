#pragma once

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <mutex>
#include <string>
#include <vector>

#include "redis/key_names.hpp"
#include "redis/local_share.hpp"
#include "redis/script/steps.hpp"

namespace weir::redis {

/// Keeps this node on the roster, and its share in step with the others' weights. Thread-safe.
class Heartbeat {
 public:
  Heartbeat(Client& client, KeyName roster, std::uint32_t weight, LocalShare& local)
      : client_(client), roster_(std::move(roster)), weight_(weight), local_(local) {}

  /// Blocks for the first beat. Throws StoreDown.
  void join();
  /// Call it once a second.
  void beat();
  void leave();

  [[nodiscard]] std::size_t nodes() const { return nodes_; }
  /// This node, under the name given, and then the others.
  [[nodiscard]] std::vector<RedisNode> roster(std::string own_name);

 private:
  [[nodiscard]] Report report(Micros life) const;
  void note(const Report& report);

  Client& client_;
  KeyName roster_;
  std::uint32_t weight_;
  LocalShare& local_;
  std::atomic<std::size_t> nodes_{1};

  std::mutex mutex_;
  /// The share follows the largest, since after an outage the others take a moment to come back.
  std::array<std::uint64_t, 3> last_totals_{};
  std::size_t beats_ = 0;
  std::vector<Report::Entry> others_;
};

}  // namespace weir::redis
