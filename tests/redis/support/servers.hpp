#pragma once

// Real redis-server processes on loopback. Each ends with its object, or with the test process.
// WEIR_REDIS_SERVER names another program to run, such as valkey-server.

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

namespace weir::testing {

class RedisServer {
 public:
  /// Returns once it answers. `arguments` are as on its command line.
  explicit RedisServer(std::vector<std::string> arguments = {});
  RedisServer(const RedisServer&) = delete;
  RedisServer& operator=(const RedisServer&) = delete;
  ~RedisServer();

  [[nodiscard]] std::uint16_t port() const;
  [[nodiscard]] std::string url() const;
  [[nodiscard]] int pid() const;
  /// The reply's strings, numbers and errors as text, with arrays flattened.
  std::vector<std::string> command(const std::vector<std::string>& words) const;

  void kill();
  /// On the same port, with no data.
  void restart();
  void freeze();
  void thaw();
};

/// Three primaries, each with `replicas`.
class RedisCluster {
 public:
  explicit RedisCluster(int replicas = 0);
  [[nodiscard]] std::string url() const;
  std::vector<std::unique_ptr<RedisServer>> servers;
};

}  // namespace weir::testing
