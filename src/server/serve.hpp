#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "server/log.hpp"
#include "server/session.hpp"
#include "weir/engine.hpp"

namespace weir::server {

std::string host_name();

struct ServeOptions {
  std::filesystem::path rules;  ///< one of these two may be empty
  std::filesystem::path envoy_config;
  std::string http = "127.0.0.1:7420";
  std::string admin = "127.0.0.1:7421";
  std::string resp = "off";
  std::string grpc = "off";
  std::string gateway = "off";
  std::string store;  ///< overrides the rules, unless empty
  std::uint32_t weight = 1;
  std::string name = host_name();  ///< of this node
  bool takes_published = true;
  std::optional<std::size_t> threads;

  std::string state;  ///< a file, "none", or empty for the default
  Duration save_every = std::chrono::seconds{10};

  std::filesystem::path token_file;
  std::filesystem::path admin_token_file;
  std::vector<std::string> no_auth;  ///< names of listeners
  std::filesystem::path tls_cert;
  std::filesystem::path tls_key;
  std::vector<std::string> no_tls;

  std::optional<std::size_t> max_keys;  ///< these two override the rules
  std::optional<std::size_t> max_bytes;
  std::size_t max_connections = 10'000;
  std::optional<std::size_t> max_waiters;  ///< in place of the engine's; by default it follows the connections
  EngineOptions engine;
  Timeouts timeouts;
  log::Format log_format = log::Format::text;
  /// The gateway's. Docker kills a server 10 s after asking it to stop, and the state has yet to be saved.
  Duration drain = std::chrono::seconds{8};
};

/// Serves until SIGTERM or SIGINT, and returns the exit code. Throws InvalidRule if the rules are bad at the start.
int serve(const ServeOptions& options);

}  // namespace weir::server
