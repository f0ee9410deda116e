#pragma once

// weir::rules: policies from a YAML file.

#include <filesystem>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "weir/algorithm.hpp"
#include "weir/error.hpp"
#include "weir/policy.hpp"
#include "weir/redis.hpp"

namespace weir {

namespace routes {
struct Router;
}
namespace rules {
struct Alerts;
}

struct Rules {
  std::vector<Policy> policies;
  /// "memory" or a URL, which may hold a password. Only weir::redis can tell whether a URL is valid.
  std::string store = "memory";
  /// What `redis:` says. Its `memory` has the caps from `memory:`, whatever the store.
  RedisOptions redis;
  /// Whether `memory:` gives `max_bytes`. If not, the server may choose less than the default.
  bool sets_max_bytes = false;
  /// What `routes:` and `trusted_proxies:` say, for the server.
  std::shared_ptr<const routes::Router> router;
  /// What `alerts:` says, for the server.
  std::shared_ptr<const rules::Alerts> alerts;

  /// Where `store:` and `redis:` stand, as "FILE:LINE", for messages. Empty if the file has no such key.
  std::string store_origin;
  std::string redis_origin;
};

/// Throws InvalidRule, whose message begins "FILE:LINE: " where there is a line to blame.
Rules load_rules(const std::filesystem::path& file);
/// `origin` stands for the file in messages, and relative paths start from its folder.
Rules parse_rules(std::string_view yaml, std::string_view origin = "rules");

/// An IANA zone such as "Asia/Shanghai". Throws InvalidRule.
std::shared_ptr<const TimeZone> time_zone(std::string_view name);

}  // namespace weir
