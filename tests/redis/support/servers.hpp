#pragma once

// Real redis-server processes on loopback. Each ends with its object, or with the test process.
// WEIR_REDIS_SERVER names another program to run, such as valkey-server.

#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "redis/support/process.hpp"

namespace weir::testing {

class RedisServer {
 public:
  /// Returns once it answers. `arguments` are as on its command line, and `config` is its configuration file.
  explicit RedisServer(std::vector<std::string> arguments = {}, const std::string& config = "");

  [[nodiscard]] std::uint16_t port() const { return port_.number(); }
  /// "127.0.0.1:port"
  [[nodiscard]] std::string address() const;
  /// Without a password.
  [[nodiscard]] std::string url() const { return "redis://" + address(); }
  [[nodiscard]] int pid() const { return process_ ? process_->pid() : -1; }
  /// Alive and not frozen.
  [[nodiscard]] bool running() const { return process_ && !frozen_; }
  /// Its working directory.
  [[nodiscard]] const std::filesystem::path& directory() const { return directory_.path(); }

  /// The reply's strings, numbers and errors as text, with arrays flattened and "" for a null. It uses a new
  /// connection, with the password of `--requirepass`. Throws if there is no reply.
  std::vector<std::string> command(const std::vector<std::string>& words) const;
  /// One value of INFO, such as "role" or "cmdstat_evalsha". Empty if there is none.
  [[nodiscard]] std::string info(std::string_view name) const;

  void kill();
  /// On the same port, with no data.
  void restart();
  void freeze();
  void thaw();

 private:
  std::vector<std::string> arguments_;
  ReservedPort port_;
  TemporaryDirectory directory_;
  std::optional<Process> process_;
  bool frozen_ = false;
};

/// Three primaries, each with `replicas`. Redis makes a new Cluster wait two seconds, so share one if you can.
class RedisCluster {
 public:
  /// A node counts as failed after two seconds, unless `arguments` has another `--cluster-node-timeout`.
  explicit RedisCluster(int replicas = 0, const std::vector<std::string>& arguments = {});

  [[nodiscard]] std::string url() const;
  [[nodiscard]] int slot_of(const std::string& key) const;
  /// As the first running server sees it.
  [[nodiscard]] RedisServer& primary_of(int slot) const;
  /// Throws if no running server is a replica of `primary`.
  [[nodiscard]] RedisServer& replica_of(const RedisServer& primary) const;

  /// Resharding, step by step or all at once. move_keys() moves `most` keys at most.
  void begin_move(int slot, const RedisServer& to) const;
  void move_keys(int slot, const RedisServer& to, int most = 1'000'000) const;
  void finish_move(int slot, const RedisServer& to) const;
  void move_slot(int slot, const RedisServer& to) const;
  /// An orderly failover. Returns once `replica` is a primary.
  static void promote(const RedisServer& replica);

  /// The primaries come first.
  std::vector<std::unique_ptr<RedisServer>> servers;

 private:
  [[nodiscard]] const RedisServer& any_running() const;
};

/// A primary, its replicas and three Sentinels, which give the primary up after a second's silence.
class SentinelGroup {
 public:
  static constexpr const char* name = "main";

  /// Empty passwords are none.
  explicit SentinelGroup(int replicas = 1, const std::string& password = "",
                         const std::string& sentinel_password = "");

  /// Without passwords.
  [[nodiscard]] std::string url() const;
  /// As the first running Sentinel sees it.
  [[nodiscard]] RedisServer& primary() const;
  /// Promotes a replica while the primary still runs, and returns once the first Sentinel names the new one.
  void fail_over() const;

  /// The first primary comes first.
  std::vector<std::unique_ptr<RedisServer>> servers;
  std::vector<std::unique_ptr<RedisServer>> sentinels;
};

/// A new authority, and a certificate from it that serves both a server and a client.
class Certificates {
 public:
  explicit Certificates(const std::string& names = "DNS:localhost,IP:127.0.0.1");

  [[nodiscard]] std::filesystem::path ca_file() const { return directory_.path() / "ca.crt"; }
  [[nodiscard]] std::filesystem::path cert_file() const { return directory_.path() / "leaf.crt"; }
  [[nodiscard]] std::filesystem::path key_file() const { return directory_.path() / "leaf.key"; }
  /// Makes a RedisServer speak TLS on `port`, besides plain text on its own.
  [[nodiscard]] std::vector<std::string> server_arguments(const ReservedPort& port,
                                                          bool ask_for_certificate = false) const;

 private:
  TemporaryDirectory directory_;
};

}  // namespace weir::testing
